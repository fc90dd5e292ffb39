//! `report`: the receipt of a folder of reports.

mod folder;
mod render;

pub(super) use render::Markup;

use std::path::Path;
use std::path::PathBuf;

use super::status::{ExitStatus, Failure};
use super::style;
use crate::report::receipt::{self, Receipt, StoredOutcome};
use crate::run::json;

/// Merge a folder of reports into one list of what may still bill
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} report teardown-reports
  {bin} report teardown-reports -o markdown >> \"$GITHUB_STEP_SUMMARY\"

Exit status:
  0  no teardown failed
  1  a last attempt failed, a file cannot be read, or there is no report
  2  the folder cannot be read
  3  something may bill or was not torn down, under --fail-on-leak")]
pub(super) struct ReportArgs {
    /// The folder that TEARDOWN_REPORT_DIR or report_dir named
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The format of the receipt
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: ReceiptFormat,
    /// Exit with 3 unless the receipt is clean
    #[arg(long)]
    fail_on_leak: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum ReceiptFormat {
    #[default]
    Text,
    Json,
    Markdown,
}

pub(super) fn run(args: &ReportArgs) -> Result<ExitStatus, Failure> {
    let receipt = receipt_of(&args.folder)?;
    style::print(&match args.output {
        ReceiptFormat::Text => render::receipt(&receipt, Markup::Text),
        ReceiptFormat::Markdown => render::receipt(&receipt, Markup::Markdown),
        ReceiptFormat::Json => json::pretty(&receipt).map_err(Failure::failed)?,
    })?;
    Ok(if has_failure(&receipt) {
        ExitStatus::Failed
    } else if args.fail_on_leak && !receipt.clean {
        ExitStatus::PossibleLeaks
    } else {
        ExitStatus::Done
    })
}

pub(super) fn receipt_of(folder: &Path) -> Result<Receipt, Failure> {
    let found = folder::read(folder)
        .map_err(|cause| Failure::bad_input(format!("{}: {cause}", folder.display())))?;
    Ok(receipt::merge(&found.reports, found.unreadable))
}

/// As for `run`, it is no failure to skip or to continue, since the user asked for that.
fn has_failure(receipt: &Receipt) -> bool {
    let mut unfinished = receipt.clusters.iter().flat_map(|it| &it.unfinished);
    receipt.reports == 0
        || !receipt.unreadable.is_empty()
        || unfinished.any(|it| {
            !matches!(
                it.outcome,
                StoredOutcome::Skipped | StoredOutcome::Continued
            )
        })
}
