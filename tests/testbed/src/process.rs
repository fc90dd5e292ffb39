//! Child processes that cannot outlive this one.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

/// Starts a shell, in a process group of its own, that runs `script` once its input closes. The
/// kernel closes it however this process ends, so this works after a SIGKILL too.
pub(crate) fn watchdog(script: &str, argument: &str) -> Result<Child> {
    Command::new("sh")
        .args([
            "-c",
            &format!("trap '' INT TERM HUP; read -r _; {script}"),
            "watchdog",
            argument,
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .context("starting sh")
}

/// Runs a set-up command to its end in this process's environment, and returns its output.
pub(crate) fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output();
    let output = output
        .with_context(|| format!("starting {:?}; see docs/testing.md", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// A child in a watchdog's process group. Dropping it kills the whole group.
pub(crate) struct Process {
    pub child: Child,
    watchdog: Child,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let mut watchdog = watchdog("kill -s KILL 0", "")?;
        match command
            .process_group(Pid::from_child(&watchdog).as_raw_pid())
            .spawn()
        {
            Ok(child) => Ok(Self { child, watchdog }),
            Err(error) => {
                watchdog.wait()?;
                Err(error).with_context(|| format!("starting {:?}", command.get_program()))
            }
        }
    }

    pub fn signal_group(&self, signal: Signal) -> Result<()> {
        Ok(kill_process_group(Pid::from_child(&self.watchdog), signal)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.signal_group(Signal::KILL);
        // A child on a terminal has left the group.
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.watchdog.wait();
    }
}
