//! Destroys on real nodes, with a real operator. `make test-nodes` runs them, as root.
//! See docs/testing.md.

#[macro_use]
#[path = "../e2e/stacks.rs"]
mod support;

mod crds_folder;
mod grace_period;
mod hook;
mod killed_node;
mod pool_race;
mod scene;
mod test_bed;
mod whole_cluster;
