//! Runs a credential plugin. Its output, arguments and environment never reach an error.

use std::{collections::BTreeMap, io, path::PathBuf, process::Stdio, time::Duration};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
};

use super::{SettingsError, endpoint::Endpoint};
use crate::plan::text;

const API_VERSIONS: [&str; 2] = [
    "client.authentication.k8s.io/v1",
    "client.authentication.k8s.io/v1beta1",
];
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const SHOWN_STDERR_LINES: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Plugin {
    pub origin: String,
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub install_hint: Option<String>,
    pub wants_cluster: bool,
    pub needs_terminal: bool,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Issued,
}

/// What a plugin hands out: a token, a certificate with its key, or both.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issued {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    pub fn check(&self) -> Result<(), SettingsError> {
        let problem = if self.command.as_os_str().is_empty() {
            "needs a `command`".into()
        } else if !API_VERSIONS.contains(&self.api_version.as_str()) {
            format!("needs the API version {}", API_VERSIONS.join(" or "))
        } else if self.needs_terminal {
            "has `interactiveMode: Always`, but plugins get no standard input; log in first, and use `IfAvailable`".into()
        } else {
            return Ok(());
        };
        Err(SettingsError::invalid(&self.origin, problem))
    }

    pub fn name(&self) -> String {
        format!("the exec plugin {:?} ({})", self.command, self.origin)
    }

    pub async fn run(&self, endpoint: &Endpoint, timeout: Duration) -> Result<Issued, String> {
        let name = self.name();
        let mut process = self.start(endpoint).map_err(|error| {
            let hint = self.install_hint.as_deref().map(quote);
            format!("cannot start {name}: {error}{}", hint.unwrap_or_default())
        })?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let finished = tokio::time::timeout(timeout, async {
            let child = &mut process.0;
            tokio::try_join!(
                capture(child.stdout.take(), &mut stdout),
                capture(child.stderr.take(), &mut stderr)
            )?;
            child.wait().await
        })
        .await;
        let said = quote(&String::from_utf8_lossy(&stderr));
        match finished {
            Ok(Ok(status)) if status.success() => {
                parse(&stdout).map_err(|problem| format!("{name} {problem}"))
            }
            Ok(Ok(status)) => Err(format!("{name} failed ({status}){said}")),
            Ok(Err(error)) => Err(format!("cannot read from {name}: {error}")),
            Err(_) => Err(format!(
                "{name} did not finish within {timeout:?} (TEARDOWN_EXEC_TIMEOUT) and was killed{said}"
            )),
        }
    }

    fn start(&self, endpoint: &Endpoint) -> io::Result<Process> {
        let mut request = json!({
            "apiVersion": self.api_version,
            "kind": "ExecCredential",
            "spec": { "interactive": false },
        });
        if self.wants_cluster {
            request["spec"]["cluster"] = endpoint.describe_to_plugin();
        }
        let mut command = Command::new(&self.command);
        command
            .args(&self.args)
            .envs(&self.env)
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        command.spawn().map(Process)
    }
}

/// Plugins are often wrapper scripts, so one that is abandoned is killed with all that it started.
struct Process(Child);

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        // There is an id only until the child is reaped, so it cannot have been reused.
        if let Some(group) = self
            .0
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let mut pipe = pipe.take(MAX_OUTPUT_BYTES);
    while pipe.read_buf(into).await? > 0 {}
    match pipe.limit() {
        0 => Err(io::Error::other("it printed more than 1 MiB")),
        _ => Ok(()),
    }
}

fn parse(stdout: &[u8]) -> Result<Issued, &'static str> {
    let credential = text::decode(stdout).ok().and_then(|text| {
        let json = serde_json::from_str::<ExecCredential>(&text).ok();
        json.or_else(|| serde_saphyr::from_str(&text).ok())
    });
    let mut issued = credential
        .ok_or("did not print an ExecCredential with a `status`")?
        .status;
    for field in [
        &mut issued.token,
        &mut issued.client_certificate_data,
        &mut issued.client_key_data,
    ] {
        field.take_if(|text| text.is_empty());
    }
    match (
        &issued.token,
        &issued.client_certificate_data,
        &issued.client_key_data,
    ) {
        (_, Some(_), Some(_)) | (Some(_), None, None) => Ok(issued),
        (None, None, None) => Err("returned neither a token nor a client certificate"),
        _ => Err("returned only one of a client certificate and its key"),
    }
}

/// The last lines of a plugin's message, as one line that is safe for a terminal.
fn quote(message: &str) -> String {
    let lines: Vec<_> = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let tail = lines[lines.len().saturating_sub(SHOWN_STDERR_LINES)..].join(" ");
    let tail: String = tail
        .chars()
        .filter(|c| !c.is_control())
        .take(1000)
        .collect();
    if tail.is_empty() {
        tail
    } else {
        format!(": {tail}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_needs_a_whole_credential() {
        let cases = [
            (r#"{"status":{"token":"t","clientKeyData":""}}"#, None),
            (
                "status:\n  token: t\n  expirationTimestamp: 2030-01-01T00:00:00Z",
                None,
            ),
            (
                r#"{"status":{"clientCertificateData":"c","clientKeyData":"k"}}"#,
                None,
            ),
            (
                r#"{"status":{"token":"t","clientKeyData":"k"}}"#,
                Some("only one"),
            ),
            (r#"{"status":{"token":""}}"#, Some("neither")),
            (
                r#"{"status":{"token":"t","expirationTimestamp":"soon"}}"#,
                Some("did not print"),
            ),
            ("a-bare-token", Some("did not print")),
        ];
        for (output, expected) in cases {
            match (parse(output.as_bytes()).err(), expected) {
                (Some(problem), Some(expected)) => assert!(problem.contains(expected), "{output}"),
                (problem, expected) => assert_eq!(problem, expected, "{output}"),
            }
        }
    }
}
