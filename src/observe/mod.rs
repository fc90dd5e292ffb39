//! Reads the cluster. Lists go into a [`Snapshot`]: the objects, who owns them, and what could not
//! be read. Nothing here knows a step, decides anything, or writes.

pub mod api_services;
mod applied;
pub mod cloud;
pub mod controllers;
mod coverage;
mod destinations;
mod graph;
pub mod hook_runs;
pub mod nodes;
pub mod pods;
mod reader;
pub mod refusing;
mod snapshot;
pub mod volumes;
pub mod webhooks;

pub use applied::{Applied, Destination, Resource};
pub use coverage::{Coverage, Listing, Scope, Source, Unlisted};
pub use graph::{Edge, Graph, Link, Walk};
pub use reader::{Marker, Place, Read, Reader};
pub use snapshot::{Observed, Presence, Snapshot};
