//! Ctrl-C, and the SIGTERM with which CI systems end a job.

use std::time::Duration;

use teardown_support::process::Signals;
use tokio::runtime::{Builder, Handle};
use tokio_util::sync::CancellationToken;

use crate::cli::status::{ExitStatus, Failure};
use crate::cli::style::{self, BAD, paint};

/// How long the run may be deaf to a stop. One that is winding down is never cut short.
const DEAFNESS: Duration = Duration::from_secs(3);

/// Listens on a thread of its own, since the run's may be stuck in a read, as of a FIFO.
pub(super) fn cancel_on_signal(stop: CancellationToken) -> Result<(), Failure> {
    let cannot = |cause| Failure::failed(format!("cannot watch for signals: {cause}"));
    let run = Handle::current();
    let listen = move || {
        if let Ok(own) = Builder::new_current_thread().enable_all().build() {
            own.block_on(async {
                // Kept to the end: with no listener, Windows ends the process at a second Ctrl-C.
                let Ok(mut signals) = Signals::listen() else {
                    return;
                };
                signals.next().await;
                stop.cancel();
                exit_if_deaf(&run).await;
            });
        }
    };
    std::thread::Builder::new()
        .spawn(listen)
        .map(drop)
        .map_err(cannot)
}

async fn exit_if_deaf(run: &Handle) {
    while let Ok(answer) = tokio::time::timeout(DEAFNESS, run.spawn(async {})).await {
        if answer.is_err() {
            return;
        }
        tokio::time::sleep(DEAFNESS / 10).await;
    }
    let error = paint(BAD, "error:");
    style::eprint(&format!("{error} interrupted while reading input\n"));
    std::process::exit(ExitStatus::Failed as i32);
}
