//! Ordered, verified teardown of Kubernetes objects, as a Terraform provider and a command line.
//!
//! Imports point down this list only: `provider` and `cli`, `run`, `engine`, `helm`, `cluster`,
//! `plan`. `plugin` stands alone and knows nothing of Kubernetes.

pub mod cli;
pub mod cluster;
pub mod engine;
pub mod helm;
pub mod plan;
pub mod plugin;
pub mod provider;
pub mod run;
