//! `stand-in-parent ARGUMENT...` is the parent that Windows sees, for one run of a CLI. It ignores
//! its arguments, which are that CLI's. `STAND_IN_PROVIDER` and `STAND_IN_FOLDER` say what to do.
//!
//! For each `NAME.request` in the folder, which holds the CLI's certificate, it starts a provider
//! that writes to `NAME.out` and `NAME.err`. `NAME.done` says that the provider has exited.
//! It makes the file `started`, and runs until the folder is gone.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

fn main() -> io::Result<()> {
    let paths = ["STAND_IN_PROVIDER", "STAND_IN_FOLDER"].map(env::var_os);
    let [Some(provider), Some(folder)] = &paths.map(|it| it.map(PathBuf::from)) else {
        return Err(io::Error::other(
            "set STAND_IN_PROVIDER and STAND_IN_FOLDER",
        ));
    };
    File::create(folder.join("started"))?;
    while let Ok(entries) = fs::read_dir(folder) {
        for path in entries.flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|it| it == "request") {
                start(provider, &path)?;
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn start(provider: &Path, request: &Path) -> io::Result<()> {
    let mut child = Command::new(provider)
        .env("PLUGIN_CLIENT_CERT", fs::read_to_string(request)?)
        .stdin(Stdio::null())
        .stdout(File::create(request.with_extension("out"))?)
        .stderr(File::create(request.with_extension("err"))?)
        .spawn()?;
    let done = request.with_extension("done");
    thread::spawn(move || child.wait().and_then(|_| File::create(done)));
    fs::remove_file(request)
}
