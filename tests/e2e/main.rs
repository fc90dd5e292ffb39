//! End-to-end tests: one binary, so that they share one cluster, and one module a topic.
//! See docs/testing.md.

#[macro_use]
mod support;

mod chaos;
mod check;
mod command_line;
mod credentials;
mod faults;
mod ready;
mod run_command;
mod site;
mod steps;
mod test_bed;
mod usage;
mod why;
