//! Objects as they were read from a cluster, and views of the few kinds whose fields matter.

pub mod admission;
pub mod declared;
pub mod installation;
pub mod object;
pub mod rbac;
mod terraform;

pub use admission::{Rule, Webhook, service_of};
pub use installation::{Health, Installation, Workloads};
pub use object::{Fetched, Identity, Manager, Metadata, Object, Owner, PROTECT_ANNOTATION, Uid};
pub use rbac::{Rbac, ServiceAccount};
pub use terraform::TerraformResource;
