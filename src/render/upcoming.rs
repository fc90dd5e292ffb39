//! Says what would block the steps after a failure, and how to get past all of it.

use teardown_support::shell;
use teardown_support::words::{first_few, join, printable};

use super::changes;
use crate::catalog;
use crate::report::{Cost, Foreseen, Report, Retry};
use crate::rules::outlook::{Obstacle, Upcoming};

pub fn foreseen(
    Upcoming {
        step,
        obstacle,
        objects,
    }: Upcoming,
) -> Foreseen {
    let why = match obstacle {
        Obstacle::Error(message) => message,
        Obstacle::UnavailableGroup(group) => {
            format!("the API group {group} is unavailable, so no namespace can go")
        }
        Obstacle::Finalizer { name, is_unserved } => {
            let how = if is_unserved {
                "has no running controller"
            } else {
                "is stuck already"
            };
            let leak = catalog::leak(&name).map(|it| format!(", and forcing it may leak {it}"));
            format!("the finalizer {name} {how}{}", leak.unwrap_or_default())
        }
        Obstacle::UnservedFinalizers(names) => format!(
            "no controller runs for the finalizer {}",
            join(names, " and ")
        ),
        Obstacle::DeadNode(node) => format!("the node {node} is dead"),
        Obstacle::PodsHoldClaims => "pods on dead nodes hold its claims".into(),
        Obstacle::DeadDriver(driver) => {
            format!("the storage driver {driver} does not run, so nothing deletes the disks")
        }
        Obstacle::DeadWebhook(name) => format!("the webhook {name} is dead"),
        Obstacle::SharedWebhook(name) => format!(
            "the webhook {name} is dead. Bring it back or delete it, since only a teardown of the whole cluster leaves one off for Helm"
        ),
        Obstacle::DeleteHook(release) => {
            format!("the delete hook of {release} has no node or no controller")
        }
    };
    Foreseen { step, why, objects }
}

/// How a failure's message ends. The line is indented, so that Terraform does not wrap it.
pub fn outlook(report: &Report) -> Vec<String> {
    let (foreseen, retry) = (&report.foreseen, &report.retry_with);
    // Together with the blockers, they must fit on a screen.
    let has_blockers = report
        .steps
        .last()
        .is_some_and(|it| !it.blocking.is_empty());
    let shown = if has_blockers { 4 } else { 16 };
    let mut lines = changes::paragraph(&report.changed);
    if !foreseen.is_empty() {
        lines.extend([
            String::new(),
            "These would block what has not run yet:".into(),
        ]);
    }
    for Foreseen { step, why, objects } in foreseen.iter().take(shown) {
        let objects = objects
            .first()
            .map(|_| format!(": {}", first_few(objects, 5)));
        lines.push(format!("  {step}: {why}{}", objects.unwrap_or_default()));
    }
    lines.extend((foreseen.len() > shown).then(|| "  The JSON report has the rest.".into()));
    if let Some(Retry { variables, cost }) = retry {
        let heading = match cost {
            Cost::AbandonsTheCluster => {
                "If the cluster is going away regardless, this finishes the whole destroy, and reports what may leak:"
            }
            Cost::LeavesBlockers => {
                "To get past all of this, and leave behind what cannot be removed, repeat it with:"
            }
            Cost::AsNamed => "To get past all of this, at the cost named above, repeat it with:",
        };
        let line = match cfg!(windows) {
            true => shell::powershell_assignments(variables),
            false => shell::assignments(variables),
        };
        lines.extend([String::new(), heading.into(), format!("  {line}")]);
    }
    lines.iter().map(|it| printable(it)).collect()
}
