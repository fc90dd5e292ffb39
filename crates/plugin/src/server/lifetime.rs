//! When work is cancelled, and when the process ends.

use std::io;
use std::time::Duration;

use teardown_support::process::{Parent, Signal, Signals};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// How long cancelled calls get to return.
const CALL_GRACE: Duration = Duration::from_millis(500);
/// How long their replies get to reach a CLI that is still there.
const REPLY_GRACE: Duration = Duration::from_millis(100);
/// Later than both, for when every thread that could keep those times is stuck.
const OVERDUE: Duration = Duration::from_secs(1);
const PARENT_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Lifetime {
    ending: CancellationToken,
    /// A child of `ending`.
    work: CancellationToken,
    overdue: CancellationToken,
    calls: TaskTracker,
    connections: TaskTracker,
}

/// Held by each of the CLI's connections. Dropping the last one ends the server.
pub(super) struct Attachment {
    lifetime: Lifetime,
    token: Option<TaskTrackerToken>,
}

impl Default for Lifetime {
    fn default() -> Self {
        let ending = CancellationToken::new();
        Self {
            work: ending.child_token(),
            ending,
            overdue: CancellationToken::new(),
            calls: TaskTracker::new(),
            connections: TaskTracker::new(),
        }
    }
}

impl Lifetime {
    /// A token for one call. Cancelling it affects no other call.
    pub fn token(&self) -> CancellationToken {
        self.work.child_token()
    }

    /// Completes when a call that takes no token has had its time after a stop.
    pub fn abandoned(&self) -> impl Future<Output = ()> + use<> {
        let token = self.token();
        async move {
            token.cancelled().await;
            tokio::time::sleep(CALL_GRACE).await;
        }
    }

    /// Runs a call in its own task, so that it can wind down even if the CLI hangs up.
    pub fn spawn<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.calls.spawn(call)
    }

    pub fn attach(&self) -> Attachment {
        Attachment {
            lifetime: self.clone(),
            token: Some(self.connections.token()),
        }
    }

    /// Cancels all calls, present and future, and keeps serving.
    pub fn stop(&self, reason: &str) {
        self.work.cancel();
        tracing::info!(reason, "stopping work");
    }

    /// Cancels all calls and ends the server.
    pub fn end(&self, reason: &str) {
        if !self.ending.is_cancelled() {
            self.ending.cancel();
            tracing::debug!(reason, "shutting down");
        }
    }

    /// Completes when the process should exit.
    pub async fn ended(&self) {
        self.ending.cancelled().await;
        for (tracker, grace) in [(&self.calls, CALL_GRACE), (&self.connections, REPLY_GRACE)] {
            tracker.close();
            let _ = self
                .overdue
                .run_until_cancelled(timeout(grace, tracker.wait()))
                .await;
        }
    }

    /// Follows signals and the parent process. Ctrl-C reaches the CLI too, which still needs our replies.
    ///
    /// It has a thread and a runtime of its own, since calls may keep all the others busy.
    pub fn watch_process(&self) -> io::Result<()> {
        let (parent, lifetime) = (Parent::find(), self.clone());
        let follow = move |mut signals: Signals| async move {
            while !lifetime.ending.is_cancelled() {
                match timeout(PARENT_POLL, signals.next()).await {
                    Ok(Signal::Interrupt) => lifetime.stop("SIGINT"),
                    Ok(Signal::Terminate) => lifetime.end("SIGTERM"),
                    Err(_) => {}
                }
                if parent.is_gone() {
                    lifetime.end("the parent process is gone");
                }
            }
            tokio::time::sleep(OVERDUE).await;
            lifetime.overdue.cancel();
        };
        let (tell, started) = std::sync::mpsc::channel();
        let watch = move || -> io::Result<()> {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            let _inside = runtime.enter();
            let following = follow(Signals::listen()?);
            let _ = tell.send(());
            runtime.block_on(following);
            Ok(())
        };
        let thread = std::thread::Builder::new().spawn(watch)?;
        match started.recv() {
            Ok(()) => Ok(()),
            Err(gone) => thread
                .join()
                .unwrap_or_else(|_| Err(io::Error::other(gone))),
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        drop(self.token.take());
        if self.lifetime.connections.is_empty() {
            self.lifetime.end("the CLI closed its connection");
        }
    }
}
