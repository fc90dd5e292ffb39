//! GitOps on the real Argo CD. `make test-argocd` runs these, as root. See docs/testing.md.

#[allow(unused_macros)]
#[path = "../e2e/stacks.rs"]
mod support;

mod destinations;
mod examples;
mod hooks;
mod pauses;
mod projects;
mod scene;
mod sets;
mod syncs;
