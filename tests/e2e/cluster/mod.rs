//! `teardown_cluster` and `clean`.

mod binding;
mod catalog_file;
mod command;
mod example;
mod example_record;
mod flux;
mod lifecycle;
mod lifecycle_edits;
mod lifecycle_guards;
mod lifecycle_replacement;
mod lifecycle_retries;
mod lifecycle_scene;
mod naming;
mod previews;
mod seeded;
mod whole_destroy;
