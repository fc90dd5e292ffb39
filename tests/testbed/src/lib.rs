//! A real Kubernetes control plane on loopback, real Terraform and OpenTofu, and simulated nodes
//! and operators. Everything is synchronous, and stops when it is dropped or this process dies.
//!
//! - [`Cluster`] is the control plane, [`Api`] talks to it, and [`Request`] is a line of its audit log.
//! - [`NodePool`], [`Operator`] and [`Cloud`] are simulated. [`Controller`] and [`HttpsServer`] are
//!   what further simulators are made of.
//! - [`real`] has real nodes, which need root. [`Pool`] is what both kinds of pool can do.
//! - [`FaultProxy`], [`DelayProxy`] and [`TunnelProxy`] stand between a client and the API server.
//! - [`Issuer`] is an OpenID Connect issuer that the API server can trust.
//! - [`WholeCluster`] is `examples/whole-cluster` with all of its simulators.
//! - [`Playground`] is an example with its simulators, and a shell to run it in.
//! - [`Crowd`] is a cluster with many kinds, namespaces and objects.
//! - [`Stack`] runs a [`Cli`], and [`Invocation::of`] runs any program in the same clean environment.
//!
//! Throughout, a *kind* is a plural with its group, as in `pods`, `deployments.apps` or
//! `widgets.v1.example.test`, and a *key* is `namespace/name`, or `name` alone outside namespaces.
#![deny(missing_docs)]

mod api;
mod audit;
mod chart;
mod chart_repository;
mod cloud;
mod cluster;
mod control_plane;
mod controller;
mod crd;
mod crowd;
mod demo;
mod discovery;
mod https;
mod invocation;
mod issuer;
mod kubelet;
mod machines;
mod node_pool;
mod object;
mod operator;
mod output;
mod pki;
mod playground;
mod pool;
mod priority_level;
mod process;
mod proxy;
mod proxy_delay;
mod proxy_fault;
mod proxy_tunnel;
pub mod real;
mod scratch;
pub mod sim;
mod stack;
mod tools;
mod wait;
mod whole_cluster;

pub use anyhow::{Context, Result, bail, ensure};
pub use api::{Api, Response};
pub use audit::Request;
pub use chart::Chart;
pub use chart_repository::ChartRepository;
pub use cloud::Cloud;
pub use cluster::{Cluster, ClusterBuilder, User};
pub use controller::{Controller, View};
pub use crd::Crd;
pub use crowd::Crowd;
pub use demo::Demo;
pub use https::{HttpsServer, admission, conversion};
pub use invocation::{Invocation, Running};
pub use issuer::{ClientLogin, Issuer};
pub use jiff::Timestamp;
pub use kubelet::PodOutcome;
pub use node_pool::{NodePool, NodePoolBuilder};
pub use object::Object;
pub use operator::{CrdPlacement, Operator};
pub use output::Output;
pub use pki::{Authority, KeyPair};
pub use playground::Playground;
pub use pool::Pool;
pub use priority_level::LimitResponse;
pub use proxy::{Call, FaultProxy};
pub use proxy_delay::DelayProxy;
pub use proxy_fault::Fault;
pub use proxy_tunnel::TunnelProxy;
pub use rustix::process::Signal;
pub use scratch::{Scratch, repository, unique};
pub use serde_json::{Value, json};
pub use stack::{Cli, Stack};
pub use tools::{Tools, platform, tools_cache};
pub use wait::{eventually, eventually_within, in_parallel, runtime, seconds};
pub use whole_cluster::WholeCluster;
