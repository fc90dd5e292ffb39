//! Running a program in a clean environment.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::process::Process;
use crate::{Output, Scratch, eventually, seconds};

/// A command that has not run yet. It gets an empty home folder, and of this process's
/// environment only `PATH`.
#[must_use = "end with succeeds, fails, run or spawn"]
pub struct Invocation {
    words: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    folder: Option<PathBuf>,
    input: String,
    terminal: bool,
    limit: Duration,
}

impl Invocation {
    /// A run of `program`.
    pub fn of(program: impl AsRef<OsStr>) -> Self {
        let words = vec![program.as_ref().to_owned()];
        Self {
            words,
            env: Vec::new(),
            folder: None,
            input: String::new(),
            terminal: false,
            limit: seconds(240),
        }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(
            arguments
                .into_iter()
                .map(|argument| argument.as_ref().to_owned()),
        );
        self
    }

    /// Sets a variable. `TEARDOWN_PROGRESS` is `off` unless it is set here.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env
            .push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sets the working folder. The default is the empty home.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..self
        }
    }

    /// Sets the standard input, or what is typed on the terminal.
    pub fn stdin(self, input: impl Into<String>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// Runs it with a controlling terminal, whose whole screen becomes [`Output::stdout`].
    pub fn on_terminal(self) -> Self {
        Self {
            terminal: true,
            ..self
        }
    }

    /// How long it may run before it counts as hung. The default is four minutes.
    pub fn limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Runs it, and requires exit status 0.
    #[track_caller]
    pub fn succeeds(self) -> Result<Output> {
        self.spawn()?.succeeds()
    }

    /// Runs it, and requires any other end than exit status 0.
    #[track_caller]
    pub fn fails(self) -> Result<Output> {
        self.spawn()?.fails()
    }

    /// Runs it, however it ends.
    pub fn run(self) -> Result<Output> {
        self.spawn()?.wait()
    }

    /// Starts it in the background.
    pub fn spawn(self) -> Result<Running> {
        let files = Scratch::new("run")?;
        let home = files.join("home");
        fs::create_dir(&home)?;
        let launcher: &[&str] = if self.terminal {
            &["setsid", "--ctty"]
        } else {
            &[]
        };
        let mut words = launcher
            .iter()
            .map(OsString::from)
            .chain(self.words.clone());
        let mut command = Command::new(words.next().context("no program")?);
        command
            .args(words)
            .current_dir(self.folder.as_ref().unwrap_or(&home))
            .env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", &home)
            .env("TMPDIR", &*files);
        command.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("TEARDOWN_PROGRESS", "off"),
            ("GOGC", "400"),
            ("TERM", "xterm"),
        ]);
        command.envs(self.env);

        let (stdout, stderr) = (
            File::create(files.join("stdout"))?,
            File::create(files.join("stderr"))?,
        );
        let screen = if self.terminal {
            Some(attach_terminal(&mut command, &self.input, stdout)?)
        } else {
            command
                .stdin(File::open(files.write("stdin", &self.input)?)?)
                .stdout(stdout)
                .stderr(stderr);
            None
        };
        let started = Instant::now();
        let process = Process::spawn(&mut command)?;
        Ok(Running {
            process,
            files,
            screen,
            started,
            limit: self.limit,
            words: self.words,
        })
    }
}

/// Gives the command a new terminal, and copies the screen to a file until it closes.
fn attach_terminal(command: &mut Command, input: &str, mut screen: File) -> Result<JoinHandle<()>> {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    tcsetwinsize(
        &master,
        Winsize {
            ws_row: 40,
            ws_col: 120,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?;
    let name = ptsname(&master, Vec::new())?.into_string()?;
    let no_ctty = rustix::fs::OFlags::NOCTTY.bits().cast_signed();
    let terminal = File::options()
        .read(true)
        .write(true)
        .custom_flags(no_ctty)
        .open(name)?;
    command
        .stdin(terminal.try_clone()?)
        .stdout(terminal.try_clone()?)
        .stderr(terminal);
    let mut master = File::from(master);
    io::copy(&mut input.as_bytes(), &mut master)?;
    // A closed terminal reads as an error.
    Ok(thread::spawn(move || {
        drop(io::copy(&mut master, &mut screen))
    }))
}

/// A command in the background. Dropping it kills the command and its children.
pub struct Running {
    process: Process,
    files: Scratch,
    screen: Option<JoinHandle<()>>,
    started: Instant,
    limit: Duration,
    words: Vec<OsString>,
}

impl Running {
    /// The command's process id.
    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    /// Signals the command alone.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process.child), signal)?)
    }

    /// Interrupts the command and all its children, as a terminal does.
    pub fn ctrl_c(&self) -> Result<()> {
        if self.screen.is_some() {
            return Ok(rustix::process::kill_process_group(
                Pid::from_child(&self.process.child),
                Signal::INT,
            )?);
        }
        self.process.signal_group(Signal::INT)
    }

    /// Whether it has yet to exit.
    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.process.child.try_wait()?.is_none())
    }

    /// What it has printed so far.
    pub fn output(&self) -> Result<Output> {
        let read = |name| {
            anyhow::Ok(String::from_utf8_lossy(&fs::read(self.files.join(name))?).into_owned())
        };
        Ok(Output {
            code: None,
            stdout: read("stdout")?,
            stderr: read("stderr")?,
            elapsed: self.started.elapsed(),
        })
    }

    /// Waits for `check` to hold while the command runs. Fails, with its output, if it exits first.
    pub fn until(&mut self, what: &str, mut check: impl FnMut() -> Result<bool>) -> Result<()> {
        let waited = eventually(what, || Ok(!self.is_running()? || check()?));
        ensure!(
            waited.is_ok() && (self.is_running()? || check()?),
            "it never came true that {what}:\n{}",
            self.output()?
        );
        Ok(())
    }

    /// Waits for it to exit. Children that it left behind live until this value is dropped.
    pub fn wait(&mut self) -> Result<Output> {
        while self.is_running()? {
            if self.started.elapsed() > self.limit {
                bail!(
                    "{:?} still runs after {:?}:\n{}",
                    self.words,
                    self.limit,
                    self.output()?
                );
            }
            thread::sleep(
                (self.started.elapsed() / 200)
                    .clamp(Duration::from_millis(1), Duration::from_millis(20)),
            );
        }
        if let Some(screen) = &self.screen {
            eventually("the terminal closes", || Ok(screen.is_finished()))?;
        }
        Ok(Output {
            code: self.process.child.wait()?.code(),
            ..self.output()?
        })
    }

    /// [`Running::wait`], requiring exit status 0.
    #[track_caller]
    pub fn succeeds(&mut self) -> Result<Output> {
        let (output, caller) = (self.wait()?, std::panic::Location::caller());
        ensure!(
            output.code == Some(0),
            "{caller}: {:?} ended with {:?}:\n{output}",
            self.words,
            output.code
        );
        Ok(output)
    }

    /// [`Running::wait`], requiring any other end than exit status 0.
    #[track_caller]
    pub fn fails(&mut self) -> Result<Output> {
        let (output, caller) = (self.wait()?, std::panic::Location::caller());
        ensure!(
            output.code != Some(0),
            "{caller}: {:?} should have failed:\n{output}",
            self.words
        );
        Ok(output)
    }
}
