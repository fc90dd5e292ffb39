//! Carrying out a delete, as its plan decided.

use std::path::PathBuf;

use jiff::Timestamp;
use teardown_plugin::{ApplyRequest, Diagnostic, Response};

use super::ending;
use super::look::Unseen;
use super::{Anchor, Anchors, Flavor, Reply, forget, messages, stored};
use crate::engine::Memory;
use crate::provider::input::warning;
use crate::provider::private::Private;
use crate::provider::session::Session;
use crate::report::{self, Report};
use crate::run::{Progress, ReportFile, Teardown};

impl Anchors {
    pub(super) async fn delete(
        &self,
        flavor: Flavor,
        session: &Session,
        request: &ApplyRequest,
    ) -> Reply {
        let Some((anchor, private)) = stored(flavor, session, &request.prior, &request.private)?
        else {
            return Ok(Response {
                diagnostics: vec![messages::skipped_unread()],
                ..Response::default()
            });
        };
        let mut anchor = anchor.overridden(session);
        anchor.plan.also_delete(&Vec::from_iter(
            private.also_delete.iter().flat_map(|it| it.parse()),
        ));
        if let Some(cleaning) = &mut anchor.plan.cleaning {
            cleaning.refuses_loss = private.refuses_loss;
        }
        let is_planned_destroy = private.is_planned_destroy();
        let mut memory = private.memory;
        let in_folder = |folder: &PathBuf| {
            ReportFile::in_folder(folder, &anchor.id, anchor.name.as_deref(), Timestamp::now())
        };
        let file = session.options.report_dir.as_ref().map(in_folder);
        if private.is_forgotten {
            let mut report = forget::report(&anchor, session, &request.cancel, &mut memory).await;
            let left = messages::left_behind(&anchor, &report.left_behind);
            return Ok(Response {
                diagnostics: left
                    .into_iter()
                    .chain(save(&anchor, file.as_ref(), &mut report))
                    .collect(),
                ..Response::default()
            });
        }
        if !is_planned_destroy {
            let Some(pin) = anchor.pin.as_ref().filter(|_| anchor.teardown_on_replace) else {
                tracing::info!(
                    "{} is being replaced, so nothing is torn down",
                    anchor.subject()
                );
                return Ok(Response::default());
            };
            // Replacing is how a resource is bound to a rebuilt cluster, so that must not fail.
            if !private.is_skipped
                && let Some(Err(cause)) =
                    request.cancel.run_until_cancelled(session.look(pin)).await
                && cause.is_mismatch()
            {
                let summary = format!("The {} was replaced without a teardown", anchor.subject());
                return Ok(Response {
                    diagnostics: vec![warning(&summary, &format!("{cause}."))],
                    ..Response::default()
                });
            }
        }
        let mut report = tear_down(
            &anchor,
            session,
            request,
            private.is_skipped,
            file.as_slice(),
            &mut memory,
        )
        .await;
        let mut diagnostics = if anchor.enabled {
            ending::diagnostics(&anchor, &report)
        } else {
            Vec::new()
        };
        diagnostics.extend(save(&anchor, file.as_ref(), &mut report));
        Ok(match report.outcome {
            report::Outcome::Failed | report::Outcome::Interrupted => Response {
                state: request.prior.clone(),
                private: Private::unmarked(memory).encode(),
                diagnostics,
                ..Response::default()
            },
            _ => Response {
                diagnostics,
                ..Response::default()
            },
        })
    }
}

/// Writes the report if there is a folder for it, and gives the warning if that fails.
fn save(anchor: &Anchor, file: Option<&ReportFile>, report: &mut Report) -> Option<Diagnostic> {
    report.id = Some(anchor.id.clone());
    let cause = file?.write(report).err()?.to_string();
    let is_said = report.error.as_ref().is_some_and(|it| it.contains(&cause));
    (!is_said).then(|| {
        warning(
            &format!("The report of {} could not be written", report.subject),
            &format!("{cause}."),
        )
    })
}

async fn tear_down(
    anchor: &Anchor,
    session: &Session,
    request: &ApplyRequest,
    plan_skips: bool,
    files: &[ReportFile],
    memory: &mut Memory,
) -> Report {
    let unattempted =
        |outcome, why: Option<&str>| Report::unattempted(anchor.subject(), outcome, why);
    let options = &session.options;
    let (cluster, pin) = match (session.cluster(), &anchor.pin) {
        _ if !anchor.enabled => {
            return unattempted(report::Outcome::Skipped, Some("`enabled` is false"));
        }
        _ if !anchor.is_armed() => return unattempted(report::Outcome::Done, None),
        _ if options.skip => {
            return unattempted(
                report::Outcome::Skipped,
                Some("`skip` or TEARDOWN_SKIP is set, so nothing was torn down"),
            );
        }
        _ if plan_skips => {
            return unattempted(
                report::Outcome::Skipped,
                Some("its plan skipped it, so nothing was torn down"),
            );
        }
        (Err(cause), _) => return unattempted(report::Outcome::Failed, Some(&cause.to_string())),
        (_, None) => {
            return unattempted(report::Outcome::Failed, Some(&Unseen::Unbound.to_string()));
        }
        (Ok(cluster), Some(pin)) => (cluster, pin),
    };
    if let Some(why) = messages::idle_keeps(anchor) {
        return unattempted(report::Outcome::Failed, Some(&why));
    }
    let progress = Progress::of(Some(anchor.subject()));
    let teardown = Teardown {
        subject: anchor.subject(),
        cluster,
        pin,
        plan: &anchor.plan,
        options,
        connect_timeout: session.connect_timeout(),
        stop: &request.cancel,
        files,
        observer: &|event| {
            progress
                .line_for(event)
                .into_iter()
                .for_each(|line| options.progress.write(&line))
        },
    };
    let report = teardown.run(memory).await;
    session.note_unreachable(report.outcome == report::Outcome::Skipped);
    report
}
