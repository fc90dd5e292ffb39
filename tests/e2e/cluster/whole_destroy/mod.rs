//! `teardown_cluster` and the destroy around it. No operator here is in the catalog, but for the add-ons of EKS.

mod callers;
mod keeping;
mod manifests;
mod oracle;
mod order;
mod own_objects;
mod scenario;
mod stops;
mod waits;
mod world;
