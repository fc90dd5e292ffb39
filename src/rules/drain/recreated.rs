//! The drain that is known to fail: its objects are made again for as long as their owners live.
//! Each try would restart somebody's job, so it must not be tried.

use crate::catalog::kinds::job_record;
use crate::model::{Object, Uid};
use crate::rules::select::{Included, Role, Snapshot, maker};
use crate::rules::{PreparedStep, StepError};

pub struct Recreated {
    pub uid: Uid,
    kind: String,
    controller: &'static str,
    /// `Kind namespace/name`.
    owner: String,
}

/// With its controller down, nothing makes an object again.
pub fn recreated(step: &PreparedStep, snapshot: &Snapshot, included: &Included) -> Vec<Recreated> {
    let Some(drain) = step
        .drain()
        .filter(|it| it.controller_runs && !step.deletes_owners())
    else {
        return Vec::new();
    };
    let judge = |object: &Object| {
        let id = &object.id;
        let (controller, finalizer) = job_record(&id.kind).filter(|_| drain.defines(&id.kind))?;
        // A finished job's record has lost its finalizer. A StatefulSet's may never get one, and
        // has no controller among its owners.
        let is_unfinished =
            object.has_finalizer(finalizer) || !object.owners.iter().any(|it| it.controller);
        let top = maker(snapshot, included, object)
            .filter(|it| !it.is_leaving)?
            .owner;
        // A bare Pod is deleted in turn, and stays deleted.
        (is_unfinished && !object.is_terminating() && &*top.kind != "Pod").then(|| Recreated {
            uid: id.uid.clone(),
            kind: id.kind.kind.clone(),
            controller,
            owner: format!(
                "{} {}/{}",
                top.kind,
                id.namespace.as_deref().unwrap_or_default(),
                top.name
            ),
        })
    };
    let selected = included.iter().filter(|(_, it)| it.role == Role::Selected);
    selected
        .filter_map(|(uid, _)| judge(snapshot.object(uid)?))
        .collect()
}

pub fn cannot_finish(recreated: &[Recreated]) -> Option<StepError> {
    let Recreated {
        kind, controller, ..
    } = recreated.first()?;
    Some(StepError::WouldBeRecreated {
        controller,
        kind: kind.clone(),
        number: recreated.len(),
        owners: recreated.iter().map(|it| it.owner.clone()).collect(),
    })
}
