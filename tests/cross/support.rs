//! As in `tests/e2e`, but a stack's provider is the emulated build.

use std::path::PathBuf;
use std::sync::OnceLock;

pub use crate::home::*;
pub use crate::stacks::*;

fn path_in(variable: &str) -> Result<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from);
    path.with_context(|| format!("{variable} is not set; run make test-wine or make test-qemu"))
}

pub fn binary() -> Result<PathBuf> {
    path_in("TEARDOWN_TEST_BINARY")
}

pub fn is_windows() -> Result<bool> {
    Ok(binary()?.extension().is_some_and(|it| it == "exe"))
}

pub fn command_line() -> Result<Invocation> {
    Ok(Invocation::of(path_in("TEARDOWN_TEST_EMULATOR")?).arg(binary()?))
}

pub fn stack(cli: Cli, cluster: &Cluster) -> Result<Stack> {
    let launcher = match is_windows()? {
        true => repository().join("tests/cross/under-parent.sh"),
        false => "env".into(),
    };
    stack_through(launcher, cli, cluster)
}

/// `launcher` gets the emulator and the binary as its arguments.
pub fn stack_through(launcher: PathBuf, cli: Cli, cluster: &Cluster) -> Result<Stack> {
    static SCRIPTS: OnceLock<Result<Scratch>> = OnceLock::new();
    let Ok(scripts) = SCRIPTS.get_or_init(|| Scratch::new("providers")) else {
        bail!("cannot make a folder")
    };
    let (emulator, binary) = (path_in("TEARDOWN_TEST_EMULATOR")?, binary()?);
    let body = format!("exec {launcher:?} {emulator:?} {binary:?}");
    Stack::new(cli, scripts.script(unique("provider"), &body)?)?.on(cluster)
}
