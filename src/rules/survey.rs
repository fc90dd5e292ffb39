//! All that a step is about, from one snapshot. Success, force and failure each follow a survey.

use std::collections::HashSet;
use std::sync::Arc;

use teardown_support::words::{first_few, join};

use super::drain::{self, Recreated};
use super::gate::{self, Gate};
use super::managers::{self, RemoteManager};
use super::select::{
    Attribution, ClaimsInUse, Dependents, Graph, Included, KeptField, Matcher, SelectionInput,
    Snapshot, Verdict, has_lost_its_owners, include_claim_users, include_top_owners,
    include_what_is_due, leave_endpoints_to_their_service, order_by_dependencies,
    refuse_unread_owners, roots,
};
use super::step::Awaited;
use super::undecided::{attempt, require, require_sweep};
use super::{StepError, Undecided, clean};
use crate::api::{FieldFilter, KindPattern};
use crate::catalog::FOREGROUND_DELETION;
use crate::config::Origin;
use crate::model::{Identity, Uid};
use crate::model::{Manager, Object};
use crate::observe::{Place, Scope};
use crate::report::{Kept, KeptReason};

/// It can be made only from a snapshot that covers its question.
pub struct Survey {
    pub included: Included,
    /// See [`History::expected`](super::select::History::expected).
    pub expected: Included,
    pub claims_in_use: ClaimsInUse,
    pub kept: Vec<Kept>,
    pub gate: Gate,
    /// Why none of the step's deletes may be made.
    pub refusal: Option<StepError>,
    pub recreated: Vec<Recreated>,
    /// These must be kept from their Application's cascade before anything is deleted.
    pub projects_to_spare: Vec<Object>,
    pub left_unapproved: Vec<Object>,
    /// See [`History::applied_holders`](super::select::History::applied_holders).
    pub applied_holders: Vec<Uid>,
    /// Once the step is done, what its GitOps objects have left.
    pub not_cascaded: Vec<Object>,
    pub remote_managers: Vec<(Arc<Identity>, RemoteManager)>,
    pub cleaning: Option<clean::CleanUpProgress>,
    pub warnings: Vec<String>,
    /// For the plan, and not worth a warning afterwards.
    pub notes: Vec<String>,
    _covered: (),
}

pub fn survey(question: SelectionInput<'_>, snapshot: &Snapshot) -> Result<Survey, Undecided> {
    let SelectionInput {
        matcher, history, ..
    } = question;
    let (step, coverage) = (matcher.step, &snapshot.coverage);
    let mut lists = matcher.required.clone();
    for (kind, namespace) in &history.lists {
        // The kind may have gone, or moved to another version.
        let kinds = coverage
            .served
            .resolve(&KindPattern::exactly(&kind.plural, &kind.group))?;
        lists.extend(kinds.into_iter().map(|kind| (kind, namespace.clone())));
    }
    // If the sweep is certain to follow and has these lists in it, one round trip does for both.
    let is_swept = |(kind, namespace): &Place| {
        let namespace = namespace.as_ref().filter(|_| kind.namespaced);
        namespace.is_some_and(|it| history.scope.namespaces.contains(it))
    };
    if step.awaited() == Awaited::All && lists.iter().all(is_swept) {
        require_sweep(coverage, &history.scope)?;
    }
    match question.only_protection {
        true => attempt(coverage, &lists)?,
        false => require(coverage, &lists)?,
    }
    refuse_unread_owners(matcher, snapshot)?;

    let graph = Graph::new(snapshot);
    let mut included = roots(step, snapshot, history)?;
    include_what_is_due(snapshot, &mut included)?;
    let (mut warnings, mut notes) = (matcher.warnings.clone(), Vec::new());
    let (mut cleaning, mut barred) = (None, HashSet::new());
    if let Some(rules) = step.cleaning() {
        let found = clean::include(rules, &graph, history.has_stalled, &mut included)?;
        warnings.extend(found.warnings);
        (cleaning, barred) = (Some(found.progress), found.barred);
    }
    if step.is_ordered_by_dependencies() {
        order_by_dependencies(snapshot, history, &mut included);
    }
    require_sweep(coverage, &scope(question, snapshot, &included))?;
    drain::leave_what_has_no_finalizer(step, &graph, &mut included, &mut notes)?;
    let mut kept = match step.deletes_owners() {
        true => include_top_owners(step, &graph, &mut included)?,
        false => Vec::new(),
    };
    drain::spare(step, &graph, &mut included, &mut warnings, &mut notes)?;
    if step.deletion().is_some() {
        leave_endpoints_to_their_service(&graph, &mut included);
    }
    managers::hold_back_sources(step, snapshot, history, &mut included);
    warnings.extend(managers::detach_from_own_controller(
        step,
        &graph,
        &mut included,
    ));
    let dependents = Dependents {
        step,
        graph: &graph,
        history,
    };
    attempt(coverage, &dependents.unread_owners(&included))?;
    dependents.include(&mut included);
    require_sweep(coverage, &scope(question, snapshot, &included))?;
    let expected = dependents.expected(&included);
    let claims_in_use = include_claim_users(step, snapshot, &mut included, &mut warnings)?;
    barred.extend(kept.iter().map(|it| &it.object.uid));
    let refusal = cleaning.as_ref().and_then(|it| it.derived.refusal.clone());
    let (gate, refusal) = match refusal.or_else(|| keep_meant_as_labels(matcher, snapshot)) {
        Some(refusal) => (Gate::default(), Some(refusal)),
        None => gate::open(question, &graph, &included, barred)?,
    };

    kept.extend(snapshot.iter().filter_map(|it| match it.mark.verdict {
        Verdict::Kept(reason) => Some(Kept {
            object: it.object.id.clone(),
            reason,
        }),
        _ => None,
    }));
    kept.sort_by(|a, b| a.object.uid.cmp(&b.object.uid));
    kept.dedup_by(|a, b| a.object.uid == b.object.uid);
    warnings.extend(coverage.blind_spots());
    warnings.extend(unattributed_pods(matcher, snapshot));
    warnings.extend(idle_keep(matcher, snapshot, &kept));
    let deleted = included
        .iter()
        .filter(|(_, it)| it.is_root() && step.deletion().is_some());
    let deleted = deleted.filter_map(|(uid, _)| snapshot.object(uid));
    let had_none = |it: &Uid| {
        step.cleaning()
            .is_some_and(|rules| rules.had_no_manager(it))
    };
    Ok(Survey {
        projects_to_spare: managers::projects_to_spare(step, &graph, &included)?,
        left_unapproved: managers::left_unapproved(&graph, &included),
        applied_holders: managers::applied_holders(
            step,
            &graph,
            included.keys().chain(expected.keys()),
        ),
        not_cascaded: managers::not_cascaded(snapshot, history),
        remote_managers: managers::with_remote_managers(snapshot, deleted, had_none, |it| {
            history.marks.contains_key(it)
        }),
        recreated: drain::recreated(step, snapshot, &included),
        cleaning,
        included,
        expected,
        claims_in_use,
        kept,
        gate,
        refusal,
        warnings,
        notes,
        _covered: (),
    })
}

/// Where the objects and dependents that the step waits for may be.
fn scope(
    SelectionInput {
        matcher, history, ..
    }: SelectionInput<'_>,
    snapshot: &Snapshot,
    included: &Included,
) -> Scope {
    let awaited = matcher.step.awaited();
    let mut scope = matcher.scope.clone();
    // Before the step has included anything, its history is what an earlier attempt left.
    if awaited == Awaited::All || history.lists.is_empty() {
        scope.extend(&history.scope);
    }
    let has_awaited_dependents = |it: &&Object| match awaited {
        Awaited::None => false,
        Awaited::Blocking => {
            it.is_container()
                || Manager::is_gitops(&it.id.kind)
                || it.has_finalizer(FOREGROUND_DELETION)
        }
        Awaited::All => true,
    };
    let objects = included.keys().filter_map(|uid| snapshot.object(uid));
    objects
        .filter(has_awaited_dependents)
        .for_each(|it| scope.include_dependents_of(it));
    scope
}

/// With no pod anywhere that has lost its owners, none can be the release's, and nothing need be said.
fn unattributed_pods(matcher: &Matcher<'_>, snapshot: &Snapshot) -> Option<String> {
    let with = |wanted| {
        let pods = snapshot
            .iter()
            .filter(|it| it.mark.verdict == Verdict::ReleaseDependent(wanted));
        let orphans = pods
            .map(|it| &it.object)
            .filter(|it| has_lost_its_owners(snapshot, it, it.is_terminating()));
        orphans.count()
    };
    let releases = matcher
        .clauses
        .iter()
        .flat_map(|it| &it.releases)
        .filter(|it| !it.is_known);
    let names: Vec<_> = releases.map(|it| it.name).collect();
    (!names.is_empty() && with(Attribution::Possible) + with(Attribution::Elsewhere) > 0).then(|| {
        format!(
            "it cannot be known which pods are those of the release {}: its record is gone or unreadable, and no current list of its objects is stored. Of the pods whose owners are gone, the step waits for those in the release's namespace or with its name as a label, and for no others",
            first_few(&names, 5)
        )
    })
}

fn written_keep<'a>(matcher: &Matcher<'a>) -> Option<&'a FieldFilter> {
    let selections = matcher.step.selections.iter();
    selections
        .filter(|it| it.origin == Origin::Written)
        .find_map(|it| it.keep.as_ref())
}

/// A custom kind may have any field, so validation lets `keep = "app=db"` pass.
fn keep_meant_as_labels(matcher: &Matcher<'_>, snapshot: &Snapshot) -> Option<StepError> {
    let keep = written_keep(matcher)?;
    let labelled = snapshot
        .iter()
        .filter(|it| it.mark.kept_field == KeptField::IsALabel);
    let first = labelled
        .map(|it| &it.object.id)
        .min_by_key(|it| it.sort_key())?;
    Some(StepError::KeepIsALabel {
        keep: keep.to_string(),
        object: first.clone(),
        as_labels: keep.read_as_labels().to_string(),
    })
}

/// Only the objects can show that a path outside `metadata` is misspelled.
fn idle_keep(matcher: &Matcher<'_>, snapshot: &Snapshot, kept: &[Kept]) -> Option<String> {
    let keep = written_keep(matcher)?;
    let mut selected = snapshot
        .iter()
        .filter(|it| matches!(it.mark.verdict, Verdict::Selected { .. }))
        .peekable();
    let is_idle = selected.peek().is_some()
        && selected.all(|it| it.mark.kept_field != KeptField::Present)
        && kept.iter().all(|it| it.reason != KeptReason::KeepFilter);
    is_idle.then(|| {
        format!(
            "keep = \"{keep}\" keeps nothing, and no selected object has {}. Check the spelling",
            join(keep.unchecked_paths(), " and ")
        )
    })
}
