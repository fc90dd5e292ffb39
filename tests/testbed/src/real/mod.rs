//! Real nodes: a kubelet, containerd and kube-proxy in namespaces of their own. They need root, and
//! a cluster from [`crate::ClusterBuilder::for_real_nodes`].
//!
//! [`ArgoCd`] needs root too, and works with simulated nodes.
//!
//! | addresses | of |
//! |---|---|
//! | `10.77.0.1` | the control plane, which has no route out |
//! | `10.77.0.N` | node N |
//! | `10.78.N.0/24` | the pods of node N |
//! | `10.96.0.0/16` | Services |

mod argocd;
mod cgroup;
pub(crate) mod control_plane;
mod image;
mod network;
mod node;
mod node_pool;
mod packages;

pub use argocd::ArgoCd;
pub use image::Image;
pub(crate) use network::{GATEWAY, Network};
pub use node_pool::{NodePool, NodePoolBuilder};
pub use packages::python;
