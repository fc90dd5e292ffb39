//! The warnings and errors of anchors and guards.

use teardown_plugin::Diagnostic;
use teardown_support::words::{count, join};

use super::look::Unseen;
use super::{Anchor, binding};
use crate::config::ActionName;
use crate::engine::{Preview, StepError};
use crate::provider::input::{error, warning};
use crate::provider::session::{NoCluster, Session};
use crate::render::left_behind;
use crate::report::LeftBehind;
use crate::report::left_behind::Reason;
use crate::run::PreviewText;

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

pub fn would_skip(anchor: &Anchor, cause: &NoCluster) -> Diagnostic {
    planned(&anchor.subject(), "tear nothing down", &format!("{cause}."))
}

pub fn forgotten(anchor: &Anchor, unseen: Option<&Unseen>) -> Diagnostic {
    let effect = match anchor.cleans_a_cluster() {
        true => {
            "Until an apply creates a teardown_cluster again, the stack has no protection: its destroy would clean nothing."
        }
        false => "It leaves the state without its teardown.",
    };
    let unseen = unseen.map(|cause| format!(" What is left cannot be shown: {cause}."));
    warning(
        &format!(
            "The {} is only forgotten, and deletes nothing",
            anchor.subject()
        ),
        &format!("{effect}{}", unseen.unwrap_or_default()),
    )
}

pub fn misspelled_namespace(anchor: &Anchor, cause: &StepError) -> Diagnostic {
    let summary = format!("The {} may have a misspelled namespace", anchor.subject());
    error(&summary, &format!("{cause}."))
}

pub fn no_preview(anchor: &Anchor, cause: &Unseen) -> Diagnostic {
    let subject = anchor.subject();
    let steps = anchor.plan.steps.iter().map(|step| step.name.clone());
    let steps = steps.chain(anchor.plan.drain.iter().map(|drain| drain.name()));
    let steps = steps.chain(
        anchor
            .plan
            .cleaning
            .iter()
            .map(|_| "clean the cluster".into()),
    );
    let detail = format!("{cause}.\n\nIts steps are:\n  {}", join(steps, "\n  "));
    planned(&subject, "cannot show what it deletes", &detail)
}

pub fn preview(anchor: &Anchor, session: &Session, preview: &Preview) -> Option<Diagnostic> {
    let cleaning = &preview.cleaning;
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
    Some(planned(
        &anchor.subject(),
        &what,
        &steps(anchor, session, preview),
    ))
}

/// What each step of a teardown would do.
pub fn steps(anchor: &Anchor, session: &Session, preview: &Preview) -> String {
    let mut text = PreviewText::new(session.options.lists_all);
    let cluster = session.cluster().ok().filter(|_| anchor.cleans_a_cluster());
    let mut paragraphs =
        Vec::from_iter(cluster.map(|it| format!("The cluster is {}.", binding::describe(it))));
    for step in &preview.steps {
        paragraphs.push(format!("{}\n  {}", step.name, text.step(step).join("\n  ")));
    }
    if let Some(cleaning) = &preview.cleaning {
        paragraphs.push(format!(
            "clean the cluster\n  {}",
            text.cleaning(cleaning).join("\n  ")
        ));
        paragraphs.extend(cleaning.forecast.hazards.iter().map(ToString::to_string));
    }
    if text.has_counts {
        paragraphs.push("To list them all, run this, or the same with `tofu`:\n  TEARDOWN_LIST_ALL=true terraform plan -destroy".into());
    }
    paragraphs.extend(preview.warnings.iter().map(|it| format!("Note: {it}.")));
    paragraphs.join("\n\n")
}

pub fn would_leave(anchor: &Anchor, all: &[LeftBehind]) -> Option<Diagnostic> {
    let (subject, objects, list) = leftovers(anchor, all)?;
    let what = format!("leave {objects} behind");
    Some(match is_of_an_uninstall(anchor, all) {
        false => planned(&subject, &what, &list),
        // A provider is not told what else is in the plan, nor in which order.
        true => planned(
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

fn is_of_an_uninstall(anchor: &Anchor, all: &[LeftBehind]) -> bool {
    anchor.plan.drain.is_some() && !all.iter().any(|it| matches!(it.reason, Reason::Forgotten))
}

/// What leaves them, how many they are, and their list.
fn leftovers(anchor: &Anchor, all: &[LeftBehind]) -> Option<(String, String, String)> {
    all.first()?;
    let subject = match &anchor.plan.drain {
        Some(drain) if is_of_an_uninstall(anchor, all) => format!("uninstall of {}", drain.release),
        _ => anchor.subject(),
    };
    let objects = count(all.iter().map(|it| it.objects.len()).sum(), "object");
    let shown = left_behind::texts(all).into_iter().take(LEFT_BEHIND_SHOWN);
    let more = (all.len() > LEFT_BEHIND_SHOWN)
        .then(|| "The destroy's JSON report has the rest.".to_owned());
    Some((subject, objects, join(shown.chain(more), "\n\n")))
}
