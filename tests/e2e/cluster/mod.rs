//! `teardown_cluster` and `clean`.

mod command;
mod example;
mod example_record;
mod flux;
mod lifecycle;
mod lifecycle_retries;
mod lifecycle_scene;
mod previews;
mod seeded;
