//! The warnings and errors of anchors and guards.

use super::Anchor;
use crate::engine::FullPreview;
use crate::plan::arguments::ActionName;
use crate::plan::left_behind::{Detached, LeftBehind, ReportExtras};
use crate::plan::report::{Outcome, Report, StepReport};
use crate::plan::words::{count, join};
use crate::plugin::Diagnostic;
use crate::provider::input::{error, warning};
use crate::provider::session::NoCluster;
use crate::run::text;

const LEFT_BEHIND_SHOWN: usize = 25;
const DELETED_EARLIER: &str = "A guard cannot see the rest of the plan. What a teardown_cluster or another resource deletes before it is not left, and needs no step.";

pub fn unbound(cause: &NoCluster) -> Diagnostic {
    let detail = format!(
        "{cause}.\n\nThe resource records its cluster when it is created, so that its destroy can write to no other. That needs `get` on the namespace kube-system, or else on the first namespace that its steps name."
    );
    error("Cannot identify the cluster", &detail)
}

/// Only another cluster is worth a warning on every refresh.
pub fn unrefreshed(anchor: &Anchor, cause: &NoCluster) -> Option<Diagnostic> {
    tracing::info!("{} was not refreshed: {cause}", anchor.subject());
    let detail = format!(
        "{cause}.\n\nIts destroy will fail and write nothing. To bind it to this cluster, apply with -replace."
    );
    cause.is_mismatch().then(|| {
        warning(
            &format!("The {} was made for another cluster", anchor.subject()),
            &detail,
        )
    })
}

pub fn renamed_guard(release: &str, is_certain: bool) -> Diagnostic {
    let doubt = if is_certain {
        ""
    } else {
        "The new guard's release is not known yet, and may be the same. "
    };
    let detail = format!(
        "{doubt}The destroy of the old guard would drain {release}, though the release stays. If the block was renamed, add:\n\n  moved {{\n    from = <the old address>\n    to   = <the new address>\n  }}\n\nTo drain it on purpose, remove the old guard in one apply and add the new one in the next."
    );
    error(
        &format!("This plan both destroys and creates a guard for {release}"),
        &detail,
    )
}

pub fn shifted(what: &str) -> Diagnostic {
    let detail = "One instance takes over what another had, and that other is destroyed. This happens when an entry is removed from the list behind a `count`. The destroy would tear down what is meant to stay.\n\nTo make this change with no teardown at all, repeat it with TEARDOWN_SKIP=true. To avoid it for good, use `for_each`, with a `moved` block for each instance.";
    error(&format!("This plan both destroys and keeps {what}"), detail)
}

pub fn skipped_unread() -> Diagnostic {
    warning(
        "Skipped the teardown of a resource whose state cannot be read",
        "`skip` or TEARDOWN_SKIP is set, so nothing was torn down.",
    )
}

/// Why a stored `keep` stops the teardown, if one does.
pub fn idle_keeps(anchor: &Anchor) -> Option<String> {
    (!anchor.idle_keeps.is_empty()).then(|| {
        let problems = join(&anchor.idle_keeps, ". ");
        format!("nothing is deleted, since a `keep` in its state would spare nothing. {problems}. Correct it and apply, or set TEARDOWN_SKIP=true to destroy without a teardown")
    })
}

/// Under `-auto-approve` the CLI prints a plan's warnings only when the destroy has finished, so
/// each says that it is of the plan.
fn planned(subject: &str, what: &str, detail: &str) -> Diagnostic {
    warning(&format!("Destroy plan for the {subject}: {what}"), detail)
}

pub fn would_fail(anchor: &Anchor, why: &str) -> Diagnostic {
    planned(&anchor.subject(), "expected to fail", &format!("{why}."))
}

pub fn no_preview(anchor: &Anchor, cause: Option<&NoCluster>) -> Diagnostic {
    let subject = anchor.subject();
    if let Some(NoCluster::Skipped) = cause {
        return planned(
            &subject,
            "tear nothing down",
            &format!("{}.", NoCluster::Skipped),
        );
    }
    let cause = cause.map_or(
        "the cluster took too long to read".into(),
        ToString::to_string,
    );
    let steps = anchor.plan.steps.iter().map(|step| step.name.clone());
    let steps = steps.chain(
        anchor
            .plan
            .drain
            .iter()
            .map(|drain| format!("drain {}", drain.release)),
    );
    let steps = steps.chain(
        anchor
            .extras
            .cleaning
            .iter()
            .map(|_| "clean the cluster".into()),
    );
    let detail = format!("{cause}.\n\nIts steps are:\n  {}", join(steps, "\n  "));
    planned(&subject, "cannot show what it deletes", &detail)
}

pub fn preview(
    anchor: &Anchor,
    FullPreview {
        preview, cleaning, ..
    }: &FullPreview,
) -> Option<Diagnostic> {
    // Waiting needs no warning.
    if preview
        .steps
        .iter()
        .all(|step| step.action == ActionName::Wait && step.error.is_none())
        && preview.warnings.is_empty()
        && cleaning.is_none()
    {
        return None;
    }
    let deletes = preview
        .steps
        .iter()
        .filter(|step| step.action == ActionName::Delete);
    let would_fail = cleaning.iter().find_map(|it| it.error.as_ref());
    if let Some(error) = would_fail.filter(|_| preview.steps.is_empty()) {
        return Some(self::would_fail(anchor, &error.to_string()));
    }
    let what = format!(
        "delete {}{}",
        if deletes.clone().any(|step| step.error.is_some()) {
            "at least "
        } else {
            ""
        },
        count(
            deletes
                .map(|it| it.objects.len())
                .chain(cleaning.iter().map(|it| it.deletions()))
                .sum(),
            "object"
        )
    );
    let steps = preview
        .steps
        .iter()
        .map(|step| format!("{}\n  {}", step.name, text::preview(step).join("\n  ")));
    let order = cleaning
        .iter()
        .map(|it| format!("clean the cluster\n  {}", text::cleaning(it).join("\n  ")));
    let paragraphs = steps
        .chain(order)
        .chain(preview.warnings.iter().map(|it| format!("Note: {it}.")));
    Some(planned(&anchor.subject(), &what, &join(paragraphs, "\n\n")))
}

pub fn would_leave(anchor: &Anchor, all: &[LeftBehind]) -> Option<Diagnostic> {
    let (subject, objects, list) = leftovers(anchor, all)?;
    let what = format!("leave {objects} behind");
    Some(match anchor.plan.drain {
        None => planned(&subject, &what, &list),
        // A provider is not told what else is in the plan, nor in which order.
        Some(_) => planned(
            &subject,
            &format!("{what}, unless deleted earlier"),
            &format!("{DELETED_EARLIER}\n\n{list}"),
        ),
    })
}

pub fn left_behind(anchor: &Anchor, all: &[LeftBehind]) -> Option<Diagnostic> {
    let (subject, objects, list) = leftovers(anchor, all)?;
    let summary = format!("The {subject} leaves {objects} behind");
    Some(warning(&summary, &list))
}

/// What leaves them, how many they are, and their list.
fn leftovers(anchor: &Anchor, all: &[LeftBehind]) -> Option<(String, String, String)> {
    all.first()?;
    let subject = match &anchor.plan.drain {
        Some(drain) => format!("uninstall of {}", drain.release),
        None => anchor.subject(),
    };
    let objects = count(all.iter().map(|it| it.objects.len()).sum(), "object");
    let shown = all.iter().take(LEFT_BEHIND_SHOWN).map(LeftBehind::text);
    let more = (all.len() > LEFT_BEHIND_SHOWN)
        .then(|| "The destroy's JSON report has the rest.".to_owned());
    Some((subject, objects, join(shown.chain(more), "\n\n")))
}

pub fn detached(anchor: &Anchor, all: &[Detached]) -> Option<Diagnostic> {
    all.first()?;
    let summary = format!(
        "The {} detached {}",
        anchor.subject(),
        count(all.len(), "GitOps object")
    );
    let detail = format!(
        "They were deleted without what they had applied.\n  {}",
        text::detached(all).join("\n  ")
    );
    Some(warning(&summary, &detail))
}

pub fn outcome(report: &Report, extras: &ReportExtras) -> Vec<Diagnostic> {
    let subject = &report.subject;
    let mut diagnostics = Vec::new();
    for (index, step) in report.steps.iter().enumerate() {
        let place = format!("Step {} of the {subject}", index + 1);
        for notice in text::notices(step) {
            let detail = format!("{}\n  {}", step.name, notice.lines.join("\n  "));
            diagnostics.push(warning(&format!("{place}: {}", notice.title), &detail));
        }
        if step.outcome == Outcome::Continued {
            let why = format!(
                "step \"{}\": {}",
                step.name,
                step.error.as_deref().unwrap_or_default()
            );
            diagnostics.push(warning(
                &format!("{place} failed, and on_failure is \"continue\""),
                &explained(&why, Some(step)),
            ));
        }
    }
    if !report.warnings.is_empty() {
        let notes = report.warnings.iter().map(|note| format!("Note: {note}."));
        diagnostics.push(warning(
            &format!("Notes on the teardown of the {subject}"),
            &join(notes, "\n\n"),
        ));
    }
    let why = report.error.as_deref().unwrap_or_default();
    let last = report
        .steps
        .last()
        .filter(|step| step.outcome != Outcome::Continued);
    diagnostics.extend(match report.outcome {
        Outcome::Done | Outcome::Continued => None,
        Outcome::Skipped => Some(warning(
            &format!("Skipped the teardown of the {subject}"),
            &explained(why, None),
        )),
        Outcome::Interrupted => Some(error(
            &format!("The teardown of the {subject} was interrupted"),
            &explained(why, None),
        )),
        Outcome::Failed => Some(error(
            &format!("The teardown of the {subject} failed"),
            &join(
                [explained(why, last)].into_iter().chain(extras.outlook()),
                "\n",
            ),
        )),
    });
    diagnostics
}

fn explained(why: &str, step: Option<&StepReport>) -> String {
    let blockages = step
        .map(|step| text::blockages(&step.blocking))
        .unwrap_or_default();
    let full_stop = if why.contains('\n') { "" } else { "." };
    join(
        std::iter::once(format!("{why}{full_stop}")).chain(blockages),
        "\n",
    )
}
