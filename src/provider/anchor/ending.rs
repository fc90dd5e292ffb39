//! What a destroy says when its teardown has ended.

use teardown_plugin::Diagnostic;
use teardown_support::words::{count, first_few, join, printable};

use super::{Anchor, messages};
use crate::provider::input::{error, warning};
use crate::render::text;
use crate::render::upcoming::outlook;
use crate::report::{LeftBehind, Outcome, Report, StepReport};

const LEFT_BEHIND_SHOWN: usize = 5;

pub fn diagnostics(anchor: &Anchor, report: &Report) -> Vec<Diagnostic> {
    let subject = &report.subject;
    let mut diagnostics = Vec::new();
    for (index, step) in report.steps.iter().enumerate() {
        let place = format!("Step {} of the {subject}", index + 1);
        for notice in text::notices(step) {
            let detail = format!("{}\n  {}", step.heading.name, notice.lines.join("\n  "));
            diagnostics.push(warning(&format!("{place}: {}", notice.title), &detail));
        }
        if step.outcome == Outcome::Continued {
            let why = format!(
                "step \"{}\": {}",
                step.heading.name,
                step.error.as_deref().unwrap_or_default()
            );
            diagnostics.push(warning(
                &format!("{place} failed, and on_failure is \"continue\""),
                &explained(&why, Some(step)),
            ));
        }
    }
    diagnostics.extend(remarks(anchor, report));
    if !anchor.cleans_a_cluster() {
        diagnostics.extend(messages::left_behind(anchor, &report.left_behind));
    }
    let why = report.error.as_deref().unwrap_or_default();
    let last = report
        .steps
        .last()
        .filter(|step| step.outcome != Outcome::Continued);
    diagnostics.extend(match report.outcome {
        Outcome::Continued if !report.changed.is_empty() => Some(warning(
            &format!("The {subject} has left objects changed"),
            join(outlook(report), "\n").trim_start(),
        )),
        Outcome::Done | Outcome::Continued => None,
        Outcome::Skipped => Some(warning(
            &format!("Skipped the teardown of the {subject}"),
            &explained(why, None),
        )),
        Outcome::Interrupted => Some(error(
            &format!("The teardown of the {subject} was interrupted"),
            &join(
                [explained(why, None)].into_iter().chain(outlook(report)),
                "\n",
            ),
        )),
        Outcome::Failed => Some(error(
            &format!("The teardown of the {subject} failed"),
            &join(
                [explained(why, last)].into_iter().chain(outlook(report)),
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

/// One warning for all, since each costs several lines. A clean-up's plan has explained what it leaves.
fn remarks(anchor: &Anchor, report: &Report) -> Option<Diagnostic> {
    let (subject, mut lines) = (&report.subject, Vec::new());
    // The retry says it again.
    let left = match anchor.cleans_a_cluster() && report.outcome != Outcome::Failed {
        true => &report.left_behind[..],
        false => &[],
    };
    let shown = if report.outcome == Outcome::Done && left.len() > LEFT_BEHIND_SHOWN + 1 {
        LEFT_BEHIND_SHOWN
    } else {
        left.len()
    };
    lines.extend(left[..shown].iter().map(LeftBehind::line));
    let rest = Vec::from_iter(
        left[shown..]
            .iter()
            .flat_map(|it| &it.objects)
            .map(|it| &it.object),
    );
    lines.extend(
        rest.first()
            .map(|_| format!("Also, as the report explains: {}", first_few(&rest, 20))),
    );
    let detached = report.detached.iter().map(|it| &it.object);
    lines.extend(report.detached.first().map(|_| {
        format!(
            "It detached {}, without deleting what they had applied: {}",
            count(detached.len(), "GitOps object"),
            first_few(detached, 5)
        )
    }));
    lines.extend(report.warnings.iter().map(|note| format!("Note: {note}.")));
    let title = match left.iter().map(|it| it.objects.len()).sum() {
        0 => format!("Notes on the teardown of the {subject}"),
        objects => format!("The {subject} leaves {} behind", count(objects, "object")),
    };
    // Terraform does not wrap an indented line.
    let detail = join(lines.iter().map(|it| format!("  {}", printable(it))), "\n");
    lines.first().map(|_| warning(&title, &detail))
}
