//! `teardown_cluster` and `clean`.

mod command;
mod flux;
