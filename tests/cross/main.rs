//! A build for another platform, in an emulator, with this machine's CLIs and API server.
//! `make test-wine` and `make test-qemu` run it.

#[macro_use]
#[allow(dead_code)]
#[path = "../e2e/stacks.rs"]
mod stacks;
#[macro_use]
#[allow(dead_code)]
#[path = "../e2e/home.rs"]
mod home;
#[path = "../e2e/cluster/lifecycle.rs"]
mod lifecycle;
#[allow(dead_code)]
#[path = "../e2e/cluster/lifecycle_scene.rs"]
mod lifecycle_scene;
#[allow(dead_code)]
#[path = "../e2e/scene.rs"]
mod scene;
#[path = "../e2e/signals.rs"]
mod signals;

mod command_line;
mod support;
mod windows;
