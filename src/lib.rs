//! Ordered, verified teardown of Kubernetes objects, as a Terraform provider and a command line.
//! This is a program: nothing but [`main`] is public. docs/architecture.md describes its parts.

#[macro_use]
mod api;
mod catalog;
mod cli;
mod cluster;
mod config;
#[cfg(test)]
mod docs;
mod engine;
mod helm;
mod model;
mod observe;
mod provider;
mod render;
mod report;
mod rules;
mod run;
mod upgrade;

use std::process::ExitCode;

use anyhow::Context;

/// Unoptimised, the nested futures of a step come close to the default 2 MB.
const WORKER_STACK: usize = 8 << 20;

pub fn main() -> anyhow::Result<ExitCode> {
    // A `local-exec` or a wrapper may pass the cookie on; Terraform itself gives no arguments.
    if !teardown_plugin::launched_by_cli() || std::env::args_os().len() > 1 {
        return command_line();
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(WORKER_STACK)
        .enable_all()
        .build();
    let runtime = runtime.context("cannot start the async runtime")?;
    let served = runtime.block_on(teardown_plugin::serve(provider::TeardownProvider::default()));
    runtime.shutdown_background();
    served.context("cannot serve the provider")?;
    Ok(ExitCode::SUCCESS)
}

fn command_line() -> anyhow::Result<ExitCode> {
    let run = || cli::main(std::env::args_os()).into();
    if !cfg!(windows) {
        return Ok(run());
    }
    // The main thread has only 1 MB there.
    let thread = std::thread::Builder::new().stack_size(WORKER_STACK);
    let ended = thread.spawn(run).context("cannot start a thread")?.join();
    Ok(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
