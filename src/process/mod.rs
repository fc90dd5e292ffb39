//! What each operating system tells about other processes, and about a request to stop.

mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use signals::{Signal, Signals};
#[cfg(unix)]
pub(crate) use unix::{Parent, host, hostname, is_running, kill_family, parent_identity, program};
#[cfg(windows)]
pub(crate) use windows::{
    Parent, host, hostname, is_running, kill_family, parent_identity, program,
};
