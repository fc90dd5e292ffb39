//! `teardown_cluster` and `clean`.

mod command;
mod flux;
mod example;
mod example_record;
