//! Names a step in the marks that it leaves on the cluster, so that a later run can tell if it crashed.

use std::sync::atomic::{AtomicU64, Ordering};

use teardown_support::process::{host, is_running};

/// `host/pid/number`.
pub fn new() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!(
        "{}/{}/{}",
        host(),
        std::process::id(),
        NEXT.fetch_add(1, Ordering::Relaxed)
    )
}

/// Spares a retry on the same machine the wait for a lease to run out.
pub fn has_crashed(holder: &str) -> bool {
    let pid = holder
        .strip_prefix(&format!("{}/", host()))
        .and_then(|rest| rest.split_once('/')?.0.parse().ok());
    pid.is_some_and(|pid| !is_running(pid))
}
