//! Runs the user's own client, with no shell.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use serde_json::Value;
use teardown_support::process::program;
use teardown_support::words::excerpt;

use crate::catalog::clouds::Cloud;

/// Both clients follow these by themselves, unless they are configured not to.
const NEXT_PAGE: [&str; 4] = ["NextToken", "nextToken", "NextMarker", "Marker"];

/// The whole reply, or why there is none.
pub fn call(cloud: &Cloud, arguments: &[String]) -> Result<Value, String> {
    let client = &cloud.client;
    let mut command = Command::new(program(client.as_ref()));
    command
        .args(arguments)
        .envs(&cloud.environment)
        .stdin(Stdio::null());
    let output = command.output().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => format!("`{client}` is not installed"),
        _ => format!("`{client}` cannot be run: {cause}"),
    })?;
    let said = String::from_utf8_lossy(&output.stderr);
    if !output.status.success()
        || cloud
            .partial_answer
            .as_ref()
            .is_some_and(|it| said.contains(it))
    {
        return Err(format!("`{client}` says: {}", excerpt(said.trim())));
    }
    let reply: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("`{client}` did not answer in JSON"))?;
    match NEXT_PAGE
        .iter()
        .any(|it| reply[it].as_str().is_some_and(|it| !it.is_empty()))
    {
        true => Err(format!("`{client}` gave only a first page")),
        false => Ok(reply),
    }
}
