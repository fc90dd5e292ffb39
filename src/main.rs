use std::process::ExitCode;

use anyhow::Context;
use teardown::provider::TeardownProvider;
use teardown::{cli, plugin};

/// Unoptimised, the nested futures of a step come close to the default 2 MB.
const WORKER_STACK: usize = 8 << 20;

fn main() -> anyhow::Result<ExitCode> {
    // A `local-exec` or a wrapper may pass the cookie on; Terraform itself gives no arguments.
    if !plugin::launched_by_cli() || std::env::args_os().len() > 1 {
        return command_line();
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(WORKER_STACK)
        .enable_all()
        .build();
    let runtime = runtime.context("cannot start the async runtime")?;
    let served = runtime.block_on(plugin::serve(TeardownProvider::default()));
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
