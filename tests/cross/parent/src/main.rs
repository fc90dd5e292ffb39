//! `stand-in-parent PROVIDER FOLDER` is the parent that Windows sees, for one run of a CLI.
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
    let arguments: Vec<PathBuf> = env::args_os().map(PathBuf::from).collect();
    let [_, provider, folder] = &arguments[..] else {
        return Err(io::Error::other("usage: stand-in-parent PROVIDER FOLDER"));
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
