//! How the commands that need a cluster find it: as kubectl does, or by the provider's variables.

use std::io::IsTerminal;
use std::path::PathBuf;

use teardown_connection::Settings;

use super::status::Failure;
use super::style;
use crate::api::Limit;
use crate::run::{Options, RunArguments};

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct ConnectionFlags {
    /// The kubeconfig file [default: KUBECONFIG or KUBE_CONFIG_PATH, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: KUBE_CTX, else the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How long to keep trying to reach the cluster [default: 30s]
    #[arg(long, value_name = "DURATION")]
    connect_timeout: Option<Limit>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

fn env(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn show_prompt(line: &str) -> bool {
    let is_terminal = std::io::stderr().is_terminal();
    // The progress line may be under the cursor.
    let clear = if is_terminal { "\r\x1b[2K" } else { "" };
    style::eprint(&format!("{clear}{line}\n"));
    is_terminal
}

impl ConnectionFlags {
    pub fn settings(&self) -> Result<Settings, Failure> {
        Settings::for_command_line(self.kubeconfig.as_deref(), self.context.as_deref(), &env)
            .map(|settings| settings.showing_prompts(show_prompt))
            .map_err(Failure::bad_input)
    }

    /// The `TEARDOWN_*` variables apply as they do to the provider.
    pub fn options(&self, arguments: RunArguments) -> Result<Options, Failure> {
        Options::resolve(
            &RunArguments {
                connect_timeout: self.connect_timeout,
                ..arguments
            },
            &env,
        )
        .map_err(Failure::bad_input)
    }
}

pub(super) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime
        .map_err(|cause| Failure::failed(format!("cannot start the async runtime: {cause}")))?;
    let outcome = runtime.block_on(work);
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    outcome
}
