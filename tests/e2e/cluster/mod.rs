//! `teardown_cluster` and `clean`.

mod command;
mod previews;
mod seeded;
