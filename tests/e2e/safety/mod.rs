//! The ways in which a teardown could delete the wrong thing, or call something gone that is not.

mod fallout;
mod jobs;
mod safeguards;
mod unknown;
