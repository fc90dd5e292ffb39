//! Planning a destroy, and carrying it out.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::changes::Change;
use super::refreshes::Refreshes;
use super::removal::{self, Removal};
use super::{Anchor, Anchors, Flavor, Outcome, briefly, messages, stored};
use crate::engine::{self, Memory};
use crate::plan::left_behind::ReportExtras;
use crate::plan::report::{self, FullReport, Report};
use crate::plugin::{ApplyRequest, Diagnostic, PlanRequest, Response, Value};
use crate::provider::input::warning;
use crate::provider::private::Private;
use crate::provider::session::Session;
use crate::run::{Progress, Teardown, write_full_report};

impl Anchors {
    /// Sets the marker, captures what will be unreadable later, and warns of what would go.
    pub(super) async fn plan_destroy(
        &self,
        flavor: Flavor,
        session: &Session,
        request: &PlanRequest,
    ) -> Outcome {
        let Some((anchor, private)) = stored(flavor, session, &request.prior, &request.private)?
        else {
            return Ok(Response {
                private: request.private.clone(),
                ..Response::default()
            });
        };
        let anchor = anchor.overridden(session);
        let mut diagnostics = Vec::new();
        let is_replacement = self.has_applied.load(Ordering::SeqCst);
        if anchor.is_armed() && !is_replacement && !anchor.teardown_on_removal {
            match Removal::of(self.refreshes.of(&anchor.id), &anchor.id, &session.consents) {
                Removal::Clean => {}
                Removal::Unknown if !session.options.skip => {
                    return Err(vec![removal::unknown(&anchor)]);
                }
                // A saved plan may be applied without `skip`.
                Removal::Forget | Removal::Unknown => {
                    return Ok(Response {
                        state: Value::Null,
                        private: Private::forgotten().encode(),
                        diagnostics: vec![removal::forgotten(&anchor)],
                    });
                }
            }
        }
        let mut memory = private.memory;
        if anchor.is_armed() && !is_replacement {
            if !session.options.skip {
                self.changes.note(flavor, &request.prior, Change::Destroy)?;
            }
            diagnostics = match messages::idle_keeps(&anchor).filter(|_| !session.options.skip) {
                Some(why) => vec![messages::would_fail(&anchor, &why)],
                None => preview(&anchor, session, &request.cancel, &mut memory).await,
            };
        }
        let private = Private::marked(memory).encode();
        Ok(Response {
            state: Value::Null,
            private,
            diagnostics,
        })
    }

    pub(super) async fn delete(
        &self,
        flavor: Flavor,
        session: &Session,
        request: &ApplyRequest,
    ) -> Outcome {
        let Some((anchor, private)) = stored(flavor, session, &request.prior, &request.private)?
        else {
            return Ok(Response {
                diagnostics: vec![messages::skipped_unread()],
                ..Response::default()
            });
        };
        let anchor = anchor.overridden(session);
        if flavor == Flavor::Cluster {
            Refreshes::forget(&anchor.id);
        }
        if private.is_forgotten {
            return Ok(Response::default());
        }
        if !private.is_planned_destroy() {
            let Some(pin) = anchor.pin.as_ref().filter(|_| anchor.teardown_on_replace) else {
                tracing::info!(
                    "{} is being replaced, so nothing is torn down",
                    anchor.subject()
                );
                return Ok(Response::default());
            };
            // Replacing is how a resource is bound to a rebuilt cluster, so that must not fail.
            if let Some(Err(cause)) = request.cancel.run_until_cancelled(session.look(pin)).await
                && cause.is_mismatch()
            {
                let summary = format!("The {} was replaced without a teardown", anchor.subject());
                return Ok(Response {
                    diagnostics: vec![warning(&summary, &format!("{cause}."))],
                    ..Response::default()
                });
            }
        }
        let mut memory = private.memory;
        let (report, extras) = tear_down(&anchor, session, request, &mut memory).await;
        let mut diagnostics = if anchor.enabled {
            messages::outcome(&report, &extras)
        } else {
            Vec::new()
        };
        diagnostics.extend(messages::detached(&anchor, &extras.detached));
        diagnostics.extend(messages::left_behind(&anchor, &extras.left_behind));
        if let Some(folder) = &session.options.report_dir {
            let path = anchor.report_file(folder, &report);
            if let Err(cause) = write_full_report(
                &FullReport {
                    report: &report,
                    extras: &extras,
                },
                &path,
            ) {
                let summary = format!("The report of {} could not be written", report.subject);
                diagnostics.push(warning(
                    &summary,
                    &format!("report_dir: {}: {cause}.", path.display()),
                ));
            }
        }
        Ok(match report.outcome {
            report::Outcome::Failed | report::Outcome::Interrupted => Response {
                state: request.prior.clone(),
                private: Private::unmarked(memory).encode(),
                diagnostics,
            },
            _ => Response {
                diagnostics,
                ..Response::default()
            },
        })
    }
}

/// Warns of what a teardown would delete, and captures what will be unreadable by then.
async fn preview(
    anchor: &Anchor,
    session: &Session,
    cancel: &CancellationToken,
    memory: &mut Memory,
) -> Vec<Diagnostic> {
    let Some(pin) = &anchor.pin else {
        return Vec::new();
    };
    let look = async {
        Ok(engine::preview_with(
            session.look(pin).await?,
            &anchor.plan,
            &anchor.extras,
            memory,
        )
        .await)
    };
    match briefly(cancel, look).await {
        Some(Ok(preview)) => {
            let left = messages::would_leave(anchor, &preview.left_behind);
            messages::preview(anchor, &preview)
                .into_iter()
                .chain(left)
                .collect()
        }
        Some(Err(cause)) => vec![messages::no_preview(anchor, Some(&cause))],
        None => vec![messages::no_preview(anchor, None)],
    }
}

async fn tear_down(
    anchor: &Anchor,
    session: &Session,
    request: &ApplyRequest,
    memory: &mut Memory,
) -> (Report, ReportExtras) {
    let unattempted = |outcome, why: Option<&str>| {
        let report = Report {
            outcome,
            error: why.map(String::from),
            ..Report::new(anchor.subject(), Timestamp::now())
        };
        (report, ReportExtras::default())
    };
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
        (Err(cause), _) => return unattempted(report::Outcome::Failed, Some(&cause.to_string())),
        (_, None) => {
            return unattempted(
                report::Outcome::Failed,
                Some("its state has no cluster_uid; apply once to bind it to a cluster"),
            );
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
        observer: &|event| {
            progress
                .line_for(event)
                .into_iter()
                .for_each(|line| options.progress.write(&line))
        },
    };
    let (report, extras) = teardown.run_with(&anchor.extras, memory).await;
    session.note_unreachable(report.outcome == report::Outcome::Skipped);
    (report, extras)
}
