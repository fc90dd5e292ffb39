//! `why`: what blocks an object, or everything that is stuck. It never writes.

mod rescue;
mod tree;

use std::time::Duration;

use serde_json::json;
use teardown_support::retry::retry;
use teardown_support::words::printable;
use tokio::time::timeout;

use super::connect;
use super::status::{ExitStatus, Failure};
use super::style::{self, GOOD, WARN, notes, paint};
use crate::api::Name;
use crate::cluster::Cluster;
use crate::config::KindAndName;
use crate::engine::{self, Diagnosis, StepError, Subject};
use crate::render::changes;
use crate::run::{RunArguments, json};

/// Explain what blocks an object, or everything that is stuck terminating
///
/// Draws the tree from the object to each root cause, with what forcing would leak and the next
/// step. Also names unfinished Helm releases, volumes that nobody reclaims, and dead webhooks that
/// would refuse a delete. It never writes. Exits with 1 if something is stuck or could not be read;
/// under `-o plan`, if something could not be read or no plan could succeed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} why
  {bin} why namespace/shop
  {bin} why pvc/data -n shop
  {bin} why namespace/shop -o plan | {bin} run -")]
pub(super) struct WhyArgs {
    /// The object [default: everything that is terminating]
    #[arg(value_name = "KIND/NAME")]
    object: Option<KindAndName>,
    /// The object's namespace [default: the context's; with no object, all]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Name>,
    /// With plan, print steps that `run` takes
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: WhyFormat,
    #[command(flatten)]
    connection: connect::ConnectionFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum WhyFormat {
    #[default]
    Text,
    Json,
    Plan,
}

pub(super) fn run(args: &WhyArgs) -> Result<ExitStatus, Failure> {
    let options = args.connection.options(RunArguments::default())?;
    let settings = args.connection.settings()?;
    let diagnosis = connect::block_on(async {
        let cluster = Cluster::new(settings, None);
        let subject = args.subject(&cluster, options.connect_timeout).await?;
        Box::pin(engine::diagnose(&cluster, &subject))
            .await
            .map_err(Failure::failed)
    })?;
    let (is_stuck, warnings) = (diagnosis.is_stuck(), &diagnosis.warnings);
    let changed = String::from_iter(
        changes::paragraph(&diagnosis.changed)
            .into_iter()
            .map(|it| it + "\n"),
    );
    style::print(&match args.output {
        WhyFormat::Json => json::pretty(&json!({
            "stuck": is_stuck,
            "complete": diagnosis.is_complete,
            "blocking": diagnosis.blockages().collect::<Vec<_>>(),
            "in_the_cloud": diagnosis.in_the_cloud,
            "changed": diagnosis.changed,
            "warnings": warnings,
        }))
        .map_err(Failure::failed)?,
        WhyFormat::Plan => {
            style::eprint(&notes(warnings));
            rescue::plan(&diagnosis).map_err(Failure::failed)?
        }
        WhyFormat::Text if is_stuck => {
            tree::draw(&diagnosis, jiff::Timestamp::now())
                + &notes(warnings)
                + &notes(how_to_rescue(&diagnosis).as_slice())
                + &changed
        }
        WhyFormat::Text => format!(
            "{}\n{}{changed}",
            args.all_clear(&diagnosis),
            notes(warnings)
        ),
    })?;
    Ok(
        if !diagnosis.is_complete || (is_stuck && args.output != WhyFormat::Plan) {
            ExitStatus::Failed
        } else {
            ExitStatus::Done
        },
    )
}

fn how_to_rescue(diagnosis: &Diagnosis) -> Option<String> {
    let mut remedies = diagnosis.terminating.iter().map(|it| &it.remedy);
    remedies
        .any(|it| !it.force_finalizers.is_empty() || !it.repair.is_empty())
        .then(|| "for the rescue, add `-o plan` to this command, and pipe that to `run -`".into())
}

impl WhyArgs {
    async fn subject(&self, cluster: &Cluster, patience: Duration) -> Result<Subject, Failure> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            Failure::failed(format!(
                "cannot read the cluster at {}: {cause}",
                cluster.settings().server()
            ))
        };
        cluster
            .authenticate()
            .await
            .map_err(|cause| unreachable(&cause))?;
        let mut last = "no answer".to_owned();
        let attempts = retry(
            || cluster.served(Duration::ZERO),
            |cause, _| {
                last = cause.to_string();
                cause.is_transient()
            },
        );
        let served = timeout(patience, attempts)
            .await
            .map_err(|_| unreachable(&last))?;
        let served = served.map_err(|cause| unreachable(&cause))?;
        let namespace = self.namespace.as_ref().map(Name::as_str);
        let Some(KindAndName { kind, name }) = &self.object else {
            return Ok(Subject::Everything(namespace.map(String::from)));
        };
        match served
            .resolve(kind)
            .map_err(|error| Failure::bad_input(StepError::from(error)))?
            .first()
        {
            Some(found) => Ok(Subject::Object {
                kind: found.clone(),
                name: name.clone(),
                namespace: namespace
                    .or(cluster.settings().namespace())
                    .unwrap_or("default")
                    .into(),
            }),
            None => {
                Err(Failure::bad_input(served.near_miss(kind).map_or(
                    format!("the cluster serves no kind \"{kind}\""),
                    |it| format!("kinds: {it}"),
                )))
            }
        }
    }

    fn all_clear(&self, diagnosis: &Diagnosis) -> String {
        let text = match &self.object {
            _ if !diagnosis.is_complete => {
                return paint(
                    WARN,
                    "Nothing that could be read is stuck. The rest is unknown.",
                );
            }
            Some(KindAndName { kind, name }) if diagnosis.exists => {
                format!("{kind}/{name} is not being deleted.")
            }
            Some(KindAndName { kind, name }) if self.namespace.is_none() => {
                format!("{kind}/{name} does not exist. If it is in another namespace, pass -n.")
            }
            Some(KindAndName { kind, name }) => format!("{kind}/{name} does not exist."),
            None => "Nothing is terminating.".into(),
        };
        paint(GOOD, printable(&text))
    }
}
