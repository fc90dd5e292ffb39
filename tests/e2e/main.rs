//! End-to-end tests: one binary, so that they share one cluster, and one module a topic.
//! See docs/testing.md.

#[macro_use]
mod home;
#[macro_use]
mod stacks;
mod support;

mod advice;
mod blueprint;
mod chaos;
mod check;
mod cluster;
mod cluster_pin;
mod command_line;
mod credentials;
mod crowded;
mod demo;
mod dist;
mod docs;
mod examples;
mod explanations;
mod faults;
mod force;
mod giving_up;
mod golden;
mod gone;
mod guard;
mod hooks;
mod leftovers;
mod lifecycle;
mod limits;
mod load;
mod modules;
mod overrides;
mod playground;
mod plugin;
mod progress;
mod ready;
mod receipt;
mod recipes_command;
mod released_state;
mod repairs;
mod resume;
mod run_command;
mod safety;
mod scene;
mod selection;
mod signals;
mod site;
mod steps;
mod stories;
mod test_bed;
mod uninstall;
mod usage;
mod why;
