//! Processes on Linux and macOS.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, getppid, kill_process_group, test_kill_process};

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

    pub fn id(&self) -> Option<u32> {
        self.0?.as_raw_nonzero().get().try_into().ok()
    }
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
