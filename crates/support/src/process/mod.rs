//! What each operating system tells about other processes, and about a request to stop.

mod command_line;
mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use command_line::command_line;
pub use signals::{Signal, Signals};
#[cfg(unix)]
pub use unix::{Parent, host, hostname, is_running, kill_family, program};
#[cfg(windows)]
pub use windows::{Parent, host, hostname, is_running, kill_family, program};
