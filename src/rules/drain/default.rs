//! What a guard leaves alone while its `drain` is unset, so that it never does worse than Helm alone.

use std::collections::BTreeMap;

use teardown_support::words::{first_few, join};

use crate::config::Propagation;
use crate::model::Object;
use crate::report::KeptReason;
use crate::rules::gate::{Going, fallout};
use crate::rules::select::{Graph, Included, Verdict};
use crate::rules::{Hook, PreparedStep, Spared, Undecided};

const DRAIN_IT_ANYWAY: &str =
    "To drain them all the same, set drain = \"release\" on the guard and apply";

fn hook(step: &PreparedStep) -> Option<&Hook> {
    step.drain()?.default.as_ref()?.hook.as_ref()
}

/// What the drain has not begun to delete.
fn unbegun<'a>(graph: &Graph<'a>, included: &Included) -> Vec<&'a Object> {
    let roots = included
        .iter()
        .filter(|(_, it)| it.is_root() && !it.committed);
    roots
        .filter_map(|(uid, _)| graph.snapshot.object(uid))
        .filter(|it| !it.is_terminating())
        .collect()
}

/// `Widget a/x, a/y; Gadget b/z`.
fn listed<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Option<String> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    objects.into_iter().for_each(|it| {
        kinds
            .entry(&it.id.kind.kind)
            .or_default()
            .push(it.id.path())
    });
    let line = |(kind, mut paths): (&String, Vec<String>)| {
        paths.sort();
        format!("{kind} {}", first_few(paths, 3))
    };
    (!kinds.is_empty()).then(|| join(kinds.into_iter().map(line), "; "))
}

/// An object with no finalizer on it or beneath it cannot hang the uninstall, and the hook may want it.
pub fn leave_what_has_no_finalizer(
    step: &PreparedStep,
    graph: &Graph<'_>,
    included: &mut Included,
    notes: &mut Vec<String>,
) -> Result<(), Undecided> {
    if hook(step).is_none() {
        return Ok(());
    }
    let mut roots = unbegun(graph, included);
    let beneath = fallout(graph, &roots, Going::Deleted(Propagation::Background))?;
    let objects = beneath
        .reached
        .iter()
        .filter_map(|uid| graph.snapshot.object(uid));
    let held = beneath.above(
        objects
            .filter(|it| !it.finalizers.is_empty())
            .map(|it| (it.uid(), ())),
    );
    roots.retain(|it| !held.contains_key(it.uid()));
    roots.iter().for_each(|it| drop(included.remove(it.uid())));
    notes.extend(listed(roots).map(|it| format!("the chart has a pre-delete hook, so these are left to the uninstall, having no finalizer: {it}")));
    Ok(())
}

/// Leaves out what would take along something that the drain spares or Helm keeps, and names it all.
pub fn spare<'a>(
    step: &PreparedStep,
    graph: &Graph<'a>,
    included: &mut Included,
    warnings: &mut Vec<String>,
    notes: &mut Vec<String>,
) -> Result<(), Undecided> {
    if step.drain().is_none() {
        return Ok(());
    }
    let snapshot = graph.snapshot;
    let with = |verdict| {
        snapshot
            .iter()
            .filter(move |it| it.mark.verdict == verdict)
            .map(|it| &it.object)
    };
    if let (Some(hook), Some(left)) = (
        hook(step),
        listed(with(Verdict::Spared(Spared::LeftToHook))),
    ) {
        let names = first_few(&hook.pre_delete.names, 3);
        notes.push(format!(
            "these are left to the chart's pre-delete hook ({names}): {left}. {DRAIN_IT_ANYWAY}"
        ));
    }
    // A GitOps object deletes what it applied in its target, which may be another cluster.
    let is_default = step.drain().is_some_and(|it| it.default.is_some());
    let applies_elsewhere = |it: &'a Object| {
        is_default && !it.is_terminating() && graph.destination(&it.id).other_cluster().is_some()
    };
    let mut elsewhere = unbegun(graph, included);
    elsewhere.retain(|it| applies_elsewhere(it));
    elsewhere
        .iter()
        .for_each(|it| drop(included.remove(it.uid())));
    if let Some(left) =
        listed(with(Verdict::Spared(Spared::OutOfBounds { is_selected: true })).chain(elsewhere))
    {
        warnings.push(format!("these are not drained, since they stand for backups, snapshots or other clusters: {left}. {DRAIN_IT_ANYWAY}"));
    }
    let stays = |verdict| {
        matches!(
            verdict,
            Verdict::Spared(_) | Verdict::Kept(KeptReason::HelmKeeps)
        )
    };
    let staying = snapshot.iter().filter(|it| {
        (stays(it.mark.verdict) && !it.object.is_terminating()) || applies_elsewhere(&it.object)
    });
    let staying: Vec<_> = staying.map(|it| (it.object.uid(), &it.object)).collect();
    if staying.is_empty() {
        return Ok(());
    }
    let mut roots = unbegun(graph, included);
    let above = fallout(graph, &roots, Going::Deleted(Propagation::Background))?.above(staying);
    roots.retain(|it| above.contains_key(it.uid()));
    roots.iter().for_each(|it| drop(included.remove(it.uid())));
    let taken = listed(roots.iter().filter_map(|it| above.get(it.uid()).copied()));
    warnings.extend(listed(roots).zip(taken).map(|(left, taken)| {
        format!("these are left to the uninstall: {left}. Draining them would also delete {taken}")
    }));
    Ok(())
}
