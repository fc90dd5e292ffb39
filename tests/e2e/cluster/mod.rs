//! `teardown_cluster` and `clean`.

mod example;
mod example_record;
