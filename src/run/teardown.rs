//! One whole teardown: verify the cluster, run the plan, and say how it ended.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use teardown_support::lock::{locked, unpoisoned};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::ReportFile;
use super::{OnUnreachable, Options};
use crate::api::Span;
use crate::cluster::Trouble;
use crate::cluster::{Cluster, ClusterPin, ConnectError, Writer};
use crate::config::Plan;
use crate::engine::{self, Event, Halt, Limits, Memory, Recorder, StepError};
use crate::report::{Outcome, Report, TeardownKind};

pub struct Teardown<'a> {
    pub subject: String,
    pub cluster: &'a Cluster,
    pub pin: &'a ClusterPin,
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub connect_timeout: Duration,
    pub stop: &'a CancellationToken,
    /// These get the report before each write that may leak. The caller writes the last version.
    pub files: &'a [ReportFile],
    pub observer: &'a (dyn Fn(&Event) + Sync),
}

const LOST_RIGHTS: &str = "If the destroy itself has taken these rights, as by deleting an access entry, restore that and name it in depends_on. `terraform-provider-teardown check` finds such faults";

type Ending = (Outcome, String);

impl Teardown<'_> {
    pub async fn run(self, memory: &mut Memory) -> Report {
        let mut report = Report::new(self.subject.clone(), Timestamp::now());
        report.id.clone_from(&self.plan.resource_id);
        report.kind = Some(match (&self.plan.cleaning, &self.plan.drain) {
            (Some(_), _) => TeardownKind::CleanUp,
            (None, Some(_)) => TeardownKind::Guard,
            (None, None) => TeardownKind::Steps,
        });
        (report.outcome, report.error) = (Outcome::Interrupted, Some("it did not end".into()));
        let recorder = Mutex::new(Recorder::new(report));
        let save = |report: &mut Report| {
            report.finished_at = Timestamp::now();
            let mut files = self.files.iter().filter(|it| it.can_be_replaced());
            files
                .try_for_each(|it| it.write(report))
                .map_err(|it| it.to_string())
        };
        let limits = Limits {
            stop: self.stop,
            began: Instant::now(),
            deadline: self.options.deadline,
        };
        let all_done = |report: &Report| {
            report
                .steps
                .iter()
                .all(|step| step.outcome == Outcome::Done)
        };
        let attempt = async {
            let writer = self.verify(limits, self.options.on_unreachable).await?;
            locked(&recorder).report.cluster_uid = Some(self.pin.to_string());
            save(&mut locked(&recorder).report).map_err(|cause| {
                (
                    Outcome::Failed,
                    format!("{cause}. Nothing was written to the cluster"),
                )
            })?;
            let save = self.files.first().map(|_| &save as _);
            let run = engine::execute(
                writer,
                self.plan,
                memory,
                limits,
                &recorder,
                self.observer,
                save,
            );
            if let Err(failure) = Box::pin(run).await {
                locked(&recorder).report.retry_with = failure.needs.retry(&self.options.overrides);
                let outcome = match failure.error {
                    StepError::Halted(Halt::Interrupted) => Outcome::Interrupted,
                    _ => Outcome::Failed,
                };
                let is_refused = failure
                    .error
                    .api_error()
                    .is_some_and(|it| *it.trouble() == Trouble::Forbidden);
                return Err(match is_refused && self.plan.resource_id.is_some() {
                    true => (outcome, format!("{failure}. {LOST_RIGHTS}")),
                    false => (outcome, failure.to_string()),
                });
            }
            // Another cluster behind the same address would have looked empty too.
            if all_done(&locked(&recorder).report) {
                self.verify(limits, OnUnreachable::Fail).await?;
            }
            Ok(())
        };
        let result: Result<(), Ending> = attempt.await;
        let mut report = unpoisoned(recorder.into_inner()).report;
        report.finished_at = Timestamp::now();
        (report.outcome, report.error) = match result {
            Err((outcome, error)) => (outcome, Some(error)),
            Ok(()) if all_done(&report) => (Outcome::Done, None),
            Ok(()) => (Outcome::Continued, None),
        };
        tracing::info!(subject = report.subject, outcome = ?report.outcome, "a teardown ended");
        report
    }

    async fn verify(
        &self,
        limits: Limits<'_>,
        on_unreachable: OnUnreachable,
    ) -> Result<Writer<'_>, Ending> {
        let verified = timeout_at(
            limits.began + limits.deadline,
            self.cluster.verify(self.pin, self.connect_timeout),
        );
        match self.stop.run_until_cancelled(verified).await {
            None => Err((Outcome::Interrupted, Halt::Interrupted.to_string())),
            Some(Err(_)) => Err((
                Outcome::Failed,
                Halt::Deadline(Span(limits.deadline)).to_string(),
            )),
            Some(Ok(verified)) => verified.map_err(|error| unconnected(&error, on_unreachable)),
        }
    }
}

/// How a teardown ends when its cluster cannot be verified, and why.
pub fn unconnected(error: &ConnectError, on_unreachable: OnUnreachable) -> Ending {
    let advice = match (error, on_unreachable) {
        (ConnectError::Unreachable { .. }, OnUnreachable::Skip) => {
            return (
                Outcome::Skipped,
                format!("{error}. With on_unreachable = \"skip\", nothing was torn down"),
            );
        }
        (ConnectError::Unreachable { .. }, OnUnreachable::Fail) => {
            "If it is gone for good, set on_unreachable = \"skip\" or TEARDOWN_ON_UNREACHABLE=skip"
        }
        (ConnectError::Mismatch { .. } | ConnectError::NoNamespace { .. }, _) => {
            "Nothing is written to another cluster. Connect to the one that this was made for or, if that is gone, set TEARDOWN_SKIP=true"
        }
        (ConnectError::Refused { .. }, _) => {
            &format!("Check the address and the credentials. {LOST_RIGHTS}")
        }
    };
    (Outcome::Failed, format!("{error}. {advice}"))
}
