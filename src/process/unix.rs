//! Processes on Linux and macOS.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, getppid, kill_process_group, test_kill_process};
use serde_json::Value;

/// The process that started this one.
pub struct Parent(Option<Pid>);

impl Parent {
    pub fn find() -> Self {
        Self(getppid())
    }

    /// An orphan gets another parent.
    pub fn is_gone(&self) -> bool {
        getppid() != self.0
    }
}

/// What stands for the parent process, and for no other before or after it.
#[cfg(target_os = "linux")]
pub fn parent_identity() -> Option<Value> {
    /// Counted from the field after the command's name. See proc_pid_stat(5).
    const START_TIME: usize = 19;
    let parent = std::os::unix::process::parent_id();
    let stat = std::fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(START_TIME)?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    // Containers on one machine count their processes apart.
    let container = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let container = container.to_string_lossy();
    Some(serde_json::json!([boot, container, parent, started]))
}

/// The start is a date in whole seconds. That is enough, since macOS goes through all ids before it reuses one.
#[cfg(target_os = "macos")]
pub fn parent_identity() -> Option<Value> {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    /// It adopts every orphan, so it stands for no one run.
    const LAUNCHD: u32 = 1;
    let parent = std::os::unix::process::parent_id();
    let (id, mut system) = (sysinfo::Pid::from_u32(parent), System::new().ok()?);
    let only_it = ProcessesToUpdate::Some(&[id]);
    system.refresh_processes_specifics(only_it, false, ProcessRefreshKind::nothing());
    // It is 0 for a process that may not be looked at.
    let started = system.process(id)?.start_time();
    (parent > LAUNCHD && started > 0).then(|| serde_json::json!([parent, started]))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn parent_identity() -> Option<Value> {
    None
}

/// Names the machine on which a process id has its meaning.
pub fn host() -> String {
    hostname()
}

pub fn hostname() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// True if in doubt.
pub fn is_running(id: u32) -> bool {
    pid(id).is_none_or(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// The system itself searches `PATH` for it.
pub fn program(command: &Path) -> PathBuf {
    command.to_owned()
}

/// Kills a child that leads a process group and has not been reaped, with all that it started.
pub fn kill_family(child: u32) {
    if let Some(group) = pid(child) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
