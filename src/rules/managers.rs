//! What any step must see to when it deletes GitOps objects, or what they applied.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use teardown_support::words::{first_few, join};

use super::leftover::may_bill;
use super::select::{Graph, History, Included, Inclusion, Snapshot};
use super::{PreparedStep, Undecided};
use crate::api::{Builtin, Span};
use crate::catalog::{self, InFlight, ManagerKind};
use crate::model::{
    Fetched, Identity, Manager, Object, SYNC_OPTIONS, Uid, is_argo_project, sync_options,
};
use crate::observe::{Link, Listing, Read};

/// Flux's own default, and the most that a step adds for one.
const USUAL_SYNC: Duration = Duration::from_secs(300);
const LONGEST_SYNC: Duration = Duration::from_secs(900);

/// A clean-up has rules of its own for all this.
fn deletes(step: &PreparedStep) -> bool {
    step.deletion().is_some() && step.cleaning().is_none()
}

fn is_manager(object: &Object) -> bool {
    catalog::manager(&object.id.kind).is_some()
}

fn roots<'a>(snapshot: &'a Snapshot, included: &Included) -> Vec<&'a Object> {
    let roots = included.iter().filter(|(_, it)| it.is_root());
    roots.filter_map(|(uid, _)| snapshot.object(uid)).collect()
}

#[derive(Debug)]
pub struct Pause {
    pub object: Arc<Identity>,
    pub(super) kind: &'static ManagerKind,
}

/// The managers that a step deletes, and those that go with them. In groups, the outermost first,
/// since a parent would undo its child's pause.
pub fn pauses(snapshot: &Snapshot, included: &Included) -> Result<Vec<Vec<Pause>>, Undecided> {
    let graph = Graph::new(snapshot);
    let roots = roots(snapshot, included);
    let walk = graph.walk(roots.iter().map(|it| it.uid()), |edge, _| {
        edge.link != Link::Listed && is_manager(edge.child) && !edge.child.protected
    });
    let (mut by_depth, mut unread) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let going = walk.reached.iter().filter_map(|it| snapshot.object(it));
    for object in going.filter(|it| !it.is_terminating()) {
        match (
            catalog::manager(&object.id.kind),
            snapshot.applied.get(object.uid()),
        ) {
            (Some(kind), Some(applied)) if applied.syncs => {
                let depth = walk.above([(object.uid(), ())]).len();
                let object = object.id.clone();
                by_depth
                    .entry(depth)
                    .or_default()
                    .push(Pause { object, kind });
            }
            (Some(_), None) => unread.push(object.id.clone()),
            _ => {}
        }
    }
    match unread.is_empty() {
        true => Ok(by_depth.into_values().collect()),
        false => Err(Undecided::Needs(Read::Applied(unread))),
    }
}

/// What GitOps objects work from goes after them, unless the user gave an order.
pub(super) fn hold_back_sources(
    step: &PreparedStep,
    snapshot: &Snapshot,
    history: &History,
    included: &mut Included,
) {
    if !deletes(step)
        || step.deletion().is_some_and(|it| it.order_by.is_some())
        || snapshot.applied.is_empty()
    {
        return;
    }
    let uids = included.keys().chain(history.included.keys());
    if !uids.filter_map(|it| snapshot.object(it)).any(is_manager) {
        return;
    }
    for object in roots(snapshot, included) {
        if let Some(inclusion) = included
            .get_mut(object.uid())
            .filter(|_| catalog::is_source(&object.id.kind))
        {
            inclusion.wave = Inclusion::LAST_WAVE;
        }
    }
}

/// The cascade of one that deploys its own controller would stop what must finish it. Gives a warning.
pub(super) fn detach_from_own_controller<'a>(
    step: &PreparedStep,
    graph: &Graph<'a>,
    included: &mut Included,
) -> Option<String> {
    let snapshot = graph.snapshot;
    if !deletes(step) || snapshot.applied.is_empty() {
        return None;
    }
    let deploys_its_controller = |id: &'a Identity| {
        let controller = catalog::manager(&id.kind).and_then(|it| it.controller.as_ref());
        let is_it = |[group, _, namespace, name]: &[String; 4]| {
            group == "apps"
                && id.namespace.as_deref() == Some(namespace)
                && controller.is_some_and(|it| it.matches(name))
        };
        snapshot
            .applied
            .get(&id.uid)
            .is_some_and(|it| it.resources.iter().any(is_it))
            && graph.destination(id).may_be_here()
    };
    let mut detached = Vec::new();
    for object in roots(snapshot, included) {
        let id = &object.id;
        let Some(kind) = catalog::manager(&id.kind).filter(|_| !object.is_terminating()) else {
            continue;
        };
        let members = || {
            graph
                .edges_from(&id.uid)
                .into_iter()
                .filter(|_| kind.detach.orphans)
                .map(|it| &*it.child.id)
        };
        if !catalog::detached_finalizers(&kind.detach, &object.finalizers).is_empty()
            && (deploys_its_controller(id) || members().any(deploys_its_controller))
        {
            included
                .entry(id.uid.clone())
                .and_modify(|it| it.detachment = Some(&kind.detach));
            detached.push(id);
        }
    }
    detached.sort();
    let names = first_few(detached, 5);
    (!names.is_empty()).then(|| {
        format!(
            "{names} is deleted without what it applied, since that includes its own controller"
        )
    })
}

/// The AppProjects that a cascade would take while an Application that is to go still needs them.
pub(super) fn projects_to_spare(
    step: &PreparedStep,
    graph: &Graph<'_>,
    included: &Included,
) -> Result<Vec<Object>, Undecided> {
    let snapshot = graph.snapshot;
    let is_project = |it: &Object| is_argo_project(&it.id.kind) && !it.is_terminating();
    if !deletes(step) || !snapshot.iter().any(|it| is_project(&it.object)) {
        return Ok(Vec::new());
    }
    let walk = graph.walk(
        roots(snapshot, included).iter().map(|it| it.uid()),
        |_, _| true,
    );
    let taken = walk
        .edges
        .iter()
        .filter(|it| it.link.is_gitops() && is_project(it.child));
    let mut projects = Vec::from_iter(taken.map(|it| it.child.clone()));
    let reached = walk.reached.iter().filter_map(|it| snapshot.object(it));
    let applications =
        reached.filter(|it| Manager::is_argo_application(&it.id.kind) && !it.finalizers.is_empty());
    let (mut needed, mut unread) = (HashSet::new(), Vec::new());
    for it in applications.filter(|_| !projects.is_empty()) {
        match snapshot.applied.get(it.uid()) {
            Some(applied) => needed.extend(applied.project.as_deref()),
            None => unread.push(it.id.clone()),
        }
    }
    if !unread.is_empty() {
        return Err(Undecided::Needs(Read::Applied(unread)));
    }
    projects.retain(|it| needed.contains(&*it.id.name));
    Ok(projects)
}

/// What waits for an approval, of a manager that is about to be detached. Once that has gone, only
/// the object itself can say so.
pub(super) fn left_unapproved(graph: &Graph<'_>, included: &Included) -> Vec<Object> {
    let snapshot = graph.snapshot;
    let detached = included.iter().filter(|(_, it)| it.detachment.is_some());
    let here = detached
        .filter_map(|(uid, _)| snapshot.object(uid))
        .filter(|it| graph.destination(&it.id).may_be_here());
    let unapproved = here
        .filter_map(|it| snapshot.applied.get(it.uid()))
        .filter(|it| !it.is_approved);
    let guarded = unapproved.flat_map(|it| graph.found(&it.guarded));
    guarded
        .filter(|it| !it.is_terminating() && !it.protected)
        .cloned()
        .collect()
}

pub const NEVER_DELETE: &str = "Delete=false";
pub const CONFIRM_DELETE: &str = "Delete=confirm";

/// The merge patch that gives an object this sync option of Argo CD, unless it has it.
pub fn with_delete_option(object: &Fetched, option: &str) -> Option<Value> {
    let options = || sync_options(&object.metadata);
    let others = options().filter(|it| !it.starts_with("Delete="));
    let patch =
        json!({"metadata": {"annotations": {SYNC_OPTIONS: join(others.chain([option]), ",")}}});
    options().all(|it| it != option).then_some(patch)
}

/// What may bill among all that the step's GitOps objects have applied. A Service may have a load
/// balancer and no finalizer.
pub(super) fn applied_holders<'a>(
    step: &PreparedStep,
    graph: &Graph<'_>,
    going: impl Iterator<Item = &'a Uid>,
) -> Vec<Uid> {
    let objects = going
        .filter(|_| deletes(step))
        .filter_map(|it| graph.snapshot.object(it));
    let managers = objects
        .filter(|it| Manager::is_gitops(&it.id.kind) && graph.destination(&it.id).may_be_here());
    let applied = managers.flat_map(|it| graph.applied_by(it));
    let holders = applied.filter(|it| may_bill(it) || it.is(Builtin::Service));
    holders.map(|it| it.uid().clone()).collect()
}

/// Those of them whose deletion has not begun.
pub(super) fn not_cascaded(snapshot: &Snapshot, history: &History) -> Vec<Object> {
    let found = history
        .applied_holders
        .iter()
        .filter_map(|it| snapshot.object(it));
    found.filter(|it| !it.is_terminating()).cloned().collect()
}

/// How sure it is that an object's GitOps manager is in another cluster, where nothing can pause it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteManager {
    /// None here has that name. It may have been deleted.
    Possible,
    /// This cluster does not have its kind, or had none of that name before a clean-up began.
    Likely,
}

/// Of those objects that may bill. `had_none` says whether one had no manager here before the
/// teardown began. `known` says whether a mark is of a manager that was here earlier.
pub(super) fn with_remote_managers<'a>(
    snapshot: &Snapshot,
    objects: impl Iterator<Item = &'a Object>,
    had_none: impl Fn(&Uid) -> bool,
    known: impl Fn(&Manager) -> bool,
) -> Vec<(Arc<Identity>, RemoteManager)> {
    let (coverage, here) = (&snapshot.coverage, std::cell::OnceCell::new());
    let marks_here = || {
        HashSet::<Manager>::from_iter(
            snapshot
                .iter()
                .flat_map(|it| Manager::marks_left_by(&it.object.id)),
        )
    };
    let judge = |object: &Object| {
        let mark = object
            .manager
            .as_deref()
            .filter(|it| !known(it) && may_bill(object))?;
        let remote = match coverage.served.resolve(&mark.kind_pattern()).ok()?.first() {
            None => RemoteManager::Likely,
            Some(kind) if !matches!(coverage.listing(kind, None), Listing::Read) => return None,
            Some(_) if here.get_or_init(marks_here).contains(mark) => return None,
            Some(_) if had_none(object.uid()) => RemoteManager::Likely,
            Some(_) => RemoteManager::Possible,
        };
        Some((object.id.clone(), remote))
    };
    objects
        .filter(|it| !it.is_terminating())
        .filter_map(judge)
        .collect()
}

/// How long a sync that only ends by itself may still keep a terminating object.
pub fn time_left(manager: &Fetched, sync: &InFlight, now: Timestamp) -> Option<Duration> {
    sync.timeout.first()?;
    let mut written = sync.timeout.iter().flat_map(|it| it.texts(&manager.body));
    let limit = written.find_map(|it| it.parse::<Span>().ok());
    let limit = limit.map_or(USUAL_SYNC, |it| it.0).min(LONGEST_SYNC);
    let waited = now.duration_since(manager.metadata.deletion_timestamp?);
    limit.checked_sub(waited.try_into().unwrap_or_default())
}
