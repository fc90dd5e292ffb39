//! Objects as they were read from a cluster, and views of the few kinds whose fields matter.

pub mod admission;
mod change;
pub mod cloud;
pub mod declared;
mod gitops;
pub mod installation;
pub mod object;
pub mod rbac;
mod terraform;

pub use admission::{Rule, Webhook, service_of};
pub use change::{Change, FAILED_CLOSED_ANNOTATION, REPAIR_ANNOTATION, UNDO_ANNOTATION};
pub use gitops::{Manager, SYNC_OPTIONS, argo_instance, is_argo_project, sync_options};
pub use installation::{Health, Installation, Workloads, image_name};
pub use object::{Fetched, Identity, Metadata, Object, Owner, PROTECT_ANNOTATION, Uid};
pub use rbac::{Rbac, ServiceAccount};
pub use terraform::TerraformResource;
