//! `verify`, with the real `aws` and `gcloud`.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

const CLIENTS: [(&str, &str); 2] = [("awscli", "2.36.47"), ("google-cloud-sdk", "588.0.0")];

pub fn folder() -> Result<PathBuf> {
    Ok(Tools::with(&CLIENTS)?.program("aws")?.with_file_name(""))
}

/// Puts them on the `PATH`. They look for metadata servers and updates, so there must be no route out.
pub fn with_clients(command: Invocation) -> Result<Invocation> {
    let routes = fs::read_to_string("/proc/net/route")?;
    ensure!(
        routes.lines().count() <= 1,
        "run this through `make test-eks`, which makes a network namespace"
    );
    Ok(command
        .env("PATH", format!("{}:/usr/bin:/bin", folder()?.display()))
        .limit(seconds(600)))
}

pub fn verify(flags: &str) -> Invocation {
    Invocation::of(BINARY)
        .arg("verify")
        .args(flags.split_whitespace())
}

/// The identifiers of the findings with this certainty.
pub fn found(output: &Output, certainty: &str) -> Result<Vec<String>> {
    let result: Value = serde_json::from_str(&output.stdout)?;
    let all = result
        .items("/clusters/0/findings")
        .iter()
        .filter(|it| it["certainty"] == certainty);
    let mut ids = Vec::from_iter(all.map(|it| it.text("/id").to_owned()));
    ids.sort();
    Ok(ids)
}
