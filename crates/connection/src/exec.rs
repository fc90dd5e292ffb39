//! Runs a credential plugin. Its standard output, arguments and environment never reach an error.

use std::io;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use teardown_support::lock::locked;
use teardown_support::process::{kill_family, program};
use teardown_support::text;
use teardown_support::yaml::Dialect;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout};

use crate::endpoint::Endpoint;
use crate::profile::Plugin;
use crate::prompt::{Prompt, without_tokens};
use crate::{Settings, SettingsError};

const API_VERSIONS: [&str; 2] = [
    "client.authentication.k8s.io/v1",
    "client.authentication.k8s.io/v1beta1",
];
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const SHOWN_STDERR_LINES: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(30);
/// Time to log in with a browser.
const TIMEOUT_AFTER_PROMPT: Duration = Duration::from_secs(300);
/// How often a running plugin's messages are shown. One that ends sooner asked for nothing.
const GLANCE: Duration = Duration::from_millis(500);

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

    pub async fn run(&self, settings: &Settings) -> Result<Issued, String> {
        let name = self.name();
        let mut process = self.start(&settings.endpoint).map_err(|error| {
            let hint = self.install_hint.as_deref().map(quote);
            format!("cannot start {name}: {error}{}", hint.unwrap_or_default())
        })?;
        let (stdout, stderr) = (Mutex::default(), Mutex::default());
        let finishing = async {
            let child = &mut process.0;
            tokio::try_join!(
                capture(child.stdout.take(), &stdout),
                capture(child.stderr.take(), &stderr)
            )?;
            child.wait().await
        };
        let finished = attend(finishing, &stderr, settings).await;
        let said = quote(&String::from_utf8_lossy(&locked(&stderr)));
        match finished {
            Ok(Ok(status)) if status.success() => {
                parse(&locked(&stdout)).map_err(|problem| format!("{name} {problem}"))
            }
            Ok(Ok(status)) => Err(format!("{name} failed ({status}){said}")),
            Ok(Err(error)) => Err(format!("cannot read from {name}: {error}")),
            Err(limit) => Err(format!(
                "{name} did not finish within {limit:?} (TEARDOWN_EXEC_TIMEOUT) and was killed{said}"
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
        let mut command = Command::new(program(&self.command));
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

impl Drop for Process {
    fn drop(&mut self) {
        // There is an id only until the child is reaped, so it cannot have been reused.
        if let Some(id) = self.0.id() {
            kill_family(id);
        }
    }
}

/// Waits for a plugin, and shows its messages meanwhile. The error is the limit that it overran.
async fn attend<T>(
    finishing: impl Future<Output = T>,
    stderr: &Mutex<Vec<u8>>,
    settings: &Settings,
) -> Result<T, Duration> {
    let (began, mut finishing) = (Instant::now(), pin!(finishing));
    let (mut prompt, mut default_limit) = (Prompt::default(), TIMEOUT);
    loop {
        let limit = settings.exec_timeout.unwrap_or(default_limit);
        let left = limit.saturating_sub(began.elapsed());
        if left.is_zero() {
            return Err(limit);
        }
        if let Ok(outcome) = timeout(left.min(GLANCE), &mut finishing).await {
            return Ok(outcome);
        }
        for line in prompt.next_lines(&locked(stderr)) {
            if settings.screen.as_ref().is_some_and(|show| show(&line)) {
                default_limit = TIMEOUT_AFTER_PROMPT;
            }
        }
    }
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>, into: &Mutex<Vec<u8>>) -> io::Result<()> {
    let Some(pipe) = pipe else { return Ok(()) };
    let (mut pipe, mut chunk) = (pipe.take(MAX_OUTPUT_BYTES), Vec::with_capacity(4096));
    while pipe.read_buf(&mut chunk).await? > 0 {
        locked(into).append(&mut chunk);
    }
    match pipe.limit() {
        0 => Err(io::Error::other("it printed more than 1 MiB")),
        _ => Ok(()),
    }
}

fn parse(stdout: &[u8]) -> Result<Issued, &'static str> {
    let credential = text::decode(stdout).ok().and_then(|text| {
        let json = serde_json::from_str::<ExecCredential>(&text).ok();
        json.or_else(|| {
            serde_saphyr::from_str_with_options(&text, Dialect::Credentials.options()).ok()
        })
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
    let tail: String = without_tokens(&tail)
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

    #[tokio::test(start_paused = true)]
    async fn a_plugin_gets_longer_only_if_its_prompt_is_read_and_no_limit_is_set() {
        for (said, is_read, set, expected) in [
            ("", true, None, 30),
            ("log in", false, None, 30),
            ("log in", true, None, 300),
            ("log in", true, Some("7s"), 7),
        ] {
            let env = |name: &str| match name {
                "KUBE_HOST" => Some("https://127.0.0.1".into()),
                "TEARDOWN_EXEC_TIMEOUT" => set.map(String::from),
                _ => None,
            };
            let settings = Settings::for_provider(&Default::default(), &env).unwrap();
            let settings = settings.showing_prompts(move |_| is_read);
            let stderr = Mutex::new(said.into());
            let outcome = attend(std::future::pending::<()>(), &stderr, &settings).await;
            assert_eq!(outcome, Err(Duration::from_secs(expected)));
        }
    }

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
