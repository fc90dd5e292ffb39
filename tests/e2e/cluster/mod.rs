//! `teardown_cluster` and `clean`.

mod command;
mod flux;
mod lifecycle;
mod lifecycle_retries;
mod lifecycle_scene;
