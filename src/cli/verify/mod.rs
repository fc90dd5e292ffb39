//! `verify`: asks the cloud what a cluster's controllers left.

mod client;
mod inventory;
mod judge;
mod placeholders;
mod render;
mod script;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use self::judge::{ClusterResult, Question};
use super::report::{Markup, receipt_of};
use super::status::{ExitStatus, Failure};
use super::style;
use crate::api::Limit;
use crate::catalog::clouds::{self, CloudName};
use crate::model::cloud::CloudFacts;
use crate::run::json;

const BETWEEN_LOOKS: Duration = Duration::from_secs(10);

/// Ask the cloud what a cluster's controllers left
///
/// Checks each entry of the receipt, and searches by the controllers' marks for what no report knew.
/// It runs your own `aws` or `gcloud`, and only reads. The flags add what the reports lack, or stand in for them.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} verify teardown-reports --wait 5m
  {bin} verify teardown-reports -o script > delete.sh
  {bin} verify --cloud aws --account 111122223333 --region eu-west-1 --cluster-name dev

Exit status:
  0  the cloud has answered
  1  something could not be asked, a file cannot be read, or there is no report
  2  bad input
  3  something is left or was not checked, under --fail-on-leak")]
pub(super) struct VerifyArgs {
    /// The folder that TEARDOWN_REPORT_DIR or report_dir named
    #[arg(value_name = "DIR", required_unless_present = "cloud")]
    folder: Option<PathBuf>,
    /// With script, print the commands that delete what is proven to be left
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: VerifyFormat,
    /// Exit with 3 unless all is clean
    #[arg(long)]
    fail_on_leak: bool,
    /// Ask again until nothing is left, for at most this long
    #[arg(long, value_name = "DURATION")]
    wait: Option<Limit>,
    /// Let the script delete disks too, where their volumes were meant to go
    #[arg(long)]
    delete_data: bool,
    /// The cluster's cloud
    #[arg(long, value_enum)]
    cloud: Option<CloudName>,
    /// Its AWS account, or its Google Cloud project
    #[arg(long, visible_alias = "project", value_name = "ID", value_parser = plain)]
    account: Option<String>,
    /// Its AWS region
    #[arg(long, value_parser = plain)]
    region: Option<String>,
    /// Its name in the cloud
    #[arg(long, value_name = "NAME", value_parser = plain)]
    cluster_name: Option<String>,
    /// Its VPC, which tells it from another cluster of that name
    #[arg(long, value_name = "ID", value_parser = plain)]
    vpc: Option<String>,
    /// When it was made, in RFC 3339, which does so too
    #[arg(long, value_name = "TIME")]
    created_at: Option<Timestamp>,
    /// The UID of its kube-system namespace, from which GKE makes names
    #[arg(long, value_name = "UID", value_parser = plain, conflicts_with = "folder")]
    cluster_uid: Option<String>,
    /// The uid in its ConfigMap kube-system/ingress-uid, from which GKE makes others
    #[arg(long, value_name = "ID", value_parser = plain)]
    ingress_uid: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum VerifyFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Script,
}

fn plain(text: &str) -> Result<String, &'static str> {
    match placeholders::is_plain(text) {
        true => Ok(text.into()),
        false => Err("it is not an identifier"),
    }
}

pub(super) fn run(args: &VerifyArgs) -> Result<ExitStatus, Failure> {
    let receipt = args.folder.as_deref().map(receipt_of).transpose()?;
    let mut questions = Vec::new();
    match &receipt {
        None => questions.push(Question {
            uid: args.cluster_uid.as_deref(),
            facts: args.facts(),
            things: &[],
            unproven_places: Vec::new(),
        }),
        Some(receipt) if receipt.reports == 0 => return Err(Failure::failed("no report was read")),
        Some(receipt) => {
            if let Some(it) = receipt.unreadable.first() {
                return Err(Failure::failed(format!("{}: {}", it.file, it.error)));
            }
            if receipt
                .clusters
                .iter()
                .filter(|it| it.cluster_uid.is_some())
                .count()
                > 1
                && args.facts() != CloudFacts::default()
            {
                return Err(Failure::bad_input(
                    "DIR: the reports are of several clusters, and the flags describe one",
                ));
            }
            // Resources with nothing to do contact no cluster.
            for it in receipt.clusters.iter().filter(|it| {
                it.cluster_uid.is_some() || !it.unfinished.is_empty() || receipt.clusters.len() == 1
            }) {
                questions.push(Question {
                    uid: it.cluster_uid.as_deref(),
                    facts: args.added_to(&it.cloud)?,
                    things: &it.may_bill,
                    unproven_places: [
                        (&args.account, &it.cloud.account),
                        (&args.region, &it.cloud.region),
                    ]
                    .iter()
                    .filter(|it| it.1.is_none())
                    .filter_map(|it| it.0.clone())
                    .collect(),
                });
            }
        }
    }
    let until = Instant::now() + args.wait.map_or(Duration::ZERO, |it| it.0);
    let results = Vec::from_iter(questions.iter().map(|it| ask_until(it, until)));
    let is_clean = results.iter().all(ClusterResult::is_clean);
    style::print(&match args.output {
        VerifyFormat::Text => render::results(&results, Markup::Text),
        VerifyFormat::Markdown => render::results(&results, Markup::Markdown),
        VerifyFormat::Script => script::of(&results, args.delete_data),
        VerifyFormat::Json => {
            json::pretty(&serde_json::json!({"version": 1, "clean": is_clean, "clusters": results}))
                .map_err(Failure::failed)?
        }
    })?;
    Ok(if results.iter().any(|it| !it.could_not_ask.is_empty()) {
        ExitStatus::Failed
    } else if args.fail_on_leak && !is_clean {
        ExitStatus::PossibleLeaks
    } else {
        ExitStatus::Done
    })
}

fn ask_until(question: &Question<'_>, until: Instant) -> ClusterResult {
    let Some(cloud) = question.facts.cloud.and_then(clouds::cloud) else {
        return judge::unchecked(question);
    };
    loop {
        let result = judge::judge(
            cloud,
            question,
            &inventory::read(cloud, &question.placeholders()),
        );
        let left = until.saturating_duration_since(Instant::now());
        if left.is_zero() || !result.may_change() {
            return result;
        }
        std::thread::sleep(left.min(BETWEEN_LOOKS));
    }
}

impl VerifyArgs {
    fn facts(&self) -> CloudFacts {
        CloudFacts {
            cloud: self.cloud,
            cluster_name: self.cluster_name.clone(),
            account: self.account.clone(),
            region: self.region.clone(),
            network: self.vpc.clone(),
            created_at: self.created_at,
            ingress_uid: self.ingress_uid.clone(),
            ..CloudFacts::default()
        }
    }

    /// In the wrong place everything would look gone, so a flag may not contradict a report.
    fn added_to(&self, seen: &CloudFacts) -> Result<CloudFacts, Failure> {
        for (flag, given, seen) in [
            ("--account", &self.account, &seen.account),
            ("--region", &self.region, &seen.region),
            ("--cluster-name", &self.cluster_name, &seen.cluster_name),
            ("--vpc", &self.vpc, &seen.network),
        ] {
            if let Some((given, seen)) = given.as_ref().zip(seen.as_ref()).filter(|it| it.0 != it.1)
            {
                return Err(Failure::bad_input(format!(
                    "{flag}: it is {given}, and the reports say {seen:?}"
                )));
            }
        }
        let mut facts = seen.clone();
        facts.merge(&self.facts());
        Ok(facts)
    }
}
