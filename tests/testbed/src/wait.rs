//! Waiting, and the bridge from synchronous tests to asynchronous clients and servers.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::runtime::{Builder, Runtime};

/// The runtime that the test bed's own clients and servers share.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build();
        runtime.expect("a tokio runtime starts")
    });
    &RUNTIME
}

/// Short for [`Duration::from_secs`].
pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Polls until `check` is true, for up to 90 s. An error counts as "not yet".
pub fn eventually(what: &str, check: impl FnMut() -> Result<bool>) -> Result<()> {
    eventually_within(seconds(90), what, check)
}

/// [`eventually`], with a limit of the caller's choice.
pub fn eventually_within(
    limit: Duration,
    what: &str,
    mut check: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        let late = start.elapsed() > limit;
        match check() {
            Ok(true) => return Ok(()),
            Ok(false) if late => bail!("waited {limit:?} in vain until {what}"),
            Err(error) if late => bail!("waited {limit:?} in vain until {what}: {error:#}"),
            _ => std::thread::sleep(pause),
        }
        pause = (pause * 3 / 2).min(Duration::from_millis(200));
    }
}

/// Calls `each` with every number below `count`, from this many threads.
pub fn in_parallel(
    threads: usize,
    count: usize,
    each: impl Fn(usize) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|it| *it < count)
            .try_for_each(&each)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a worker panicked"))
    })
}
