//! Ordered, verified teardown of Kubernetes objects, as a Terraform provider and a command line.
//!
//! Imports point down this list only: `provider` and `cli`, `run`, `engine`, `decide`, `observe`,
//! `helm`, `cluster`, `plan`. `plugin` stands alone and knows nothing of Kubernetes.

pub mod cli;
pub mod cluster;
mod decide;
pub mod engine;
pub mod helm;
mod lock;
mod observe;
pub mod plan;
pub mod plugin;
mod process;
pub mod provider;
pub mod run;
