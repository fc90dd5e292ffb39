//! `teardown_cluster` and `clean`.

mod command;
mod example;
mod example_record;
mod flux;
