//! Every change to an existing object is sent from here, and only against a permit.

use std::sync::Arc;

use serde_json::{Value, json};
use teardown_support::retry::retry;
use tokio::time::Instant;

use super::Event;
use super::context::Context;
use super::orphaning::possible_leaks;
use crate::api::is_builtin_group;
use crate::catalog::{self, Detachment};
use crate::cluster::{ApiError, DeleteOptions, Detail, Existence, Precondition, Trouble, Writer};
use crate::config::Propagation;
use crate::model::Identity;
use crate::model::{Fetched, Object};
use crate::report::{Forced, Leak};
use crate::rules::gate::Gate;
use crate::rules::gate::{Permit, Write};
use crate::rules::leftover;
use crate::rules::orphaning::Cascade;
use crate::rules::undo;

pub async fn send(writer: Writer<'_>, permit: Permit) -> Result<(), ApiError> {
    send_if(writer, permit, &Precondition::ResourceVersion)
        .await
        .map(drop)
}

/// Reads, patches a setting and tries again until nobody has come between. False if `merge` has
/// nothing to change, or the object is gone.
pub async fn change_setting(
    cx: Context<'_>,
    id: &Arc<Identity>,
    merge: impl Fn(&Fetched) -> Option<Value>,
) -> Result<bool, ApiError> {
    let is_changed = edit(cx.writer, id, merge).await?;
    if is_changed {
        cx.emit(Event::Patched(id.clone()));
        cx.emit(Event::Changed(id.clone()));
    }
    Ok(is_changed)
}

/// The same, and reports nothing.
pub async fn edit(
    writer: Writer<'_>,
    id: &Identity,
    merge: impl Fn(&Fetched) -> Option<Value>,
) -> Result<bool, ApiError> {
    const ATTEMPTS: usize = 8;
    let attempt = || async {
        let current = writer.refresh(id, Detail::Whole).await?;
        let Some((object, patch)) = current.and_then(|it| Some((it.object(), merge(&it)?))) else {
            return Ok(false);
        };
        let permit = Gate::permit_setting(&object, patch)
            .map_err(|_| ApiError::Protected(id.to_string()))?;
        send(writer, permit).await.map(|()| true)
    };
    retry(attempt, |error: &ApiError, tries| {
        let came_between = matches!(error.trouble(), Trouble::Conflict | Trouble::NoSuchObject);
        tries < ATTEMPTS && (error.is_transient() || came_between)
    })
    .await
}

/// Adds the record of what the patch overwrites, if it is one that `resume` can undo. Should the
/// object change after this read, the patch fails on its precondition.
async fn with_record(
    writer: Writer<'_>,
    object: &Object,
    mut patch: Value,
    precondition: &Precondition,
) -> Result<Value, ApiError> {
    if !undo::is_to_be_recorded(&object.id.kind, &patch) {
        return Ok(patch);
    }
    let merge = patch.clone();
    match precondition {
        Precondition::Unchanged(reads) if !reads.latest.body.is_null() => {
            undo::record(&mut patch, &reads.latest, &merge)
        }
        _ => match writer.refresh(&object.id, Detail::Whole).await {
            Ok(Some(before)) => undo::record(&mut patch, &before, &merge),
            Err(error) if error.is_transient() => return Err(error),
            // A role may allow `list` and `patch` alone.
            Ok(None) | Err(_) => {}
        },
    }
    Ok(patch)
}

#[expect(
    clippy::disallowed_methods,
    reason = "this is the one way past the gate"
)]
async fn send_if(
    writer: Writer<'_>,
    permit: Permit,
    precondition: &Precondition,
) -> Result<Existence, ApiError> {
    let object = permit.object();
    let plain = DeleteOptions::default();
    match permit.write() {
        &Write::Delete(propagation) => {
            writer
                .delete(
                    object,
                    DeleteOptions {
                        propagation,
                        ..plain
                    },
                    precondition,
                )
                .await
        }
        Write::DeleteAtOnce => {
            writer
                .delete(
                    object,
                    DeleteOptions {
                        at_once: true,
                        ..plain
                    },
                    &Precondition::ResourceVersion,
                )
                .await
        }
        Write::Detach(detachment) => detach(writer, object, detachment, precondition, || {}).await,
        Write::FinalizeNamespace(namespace) => writer
            .finalize_namespace(namespace)
            .await
            .map(|()| Existence::MayRemain),
        Write::Patch {
            merge: None,
            add,
            remove,
        } if add.is_empty() && remove.is_empty() => Ok(Existence::MayRemain),
        Write::Patch { merge, add, remove } => {
            let mut patch = merge.clone().unwrap_or_else(|| json!({}));
            if !add.is_empty() || !remove.is_empty() {
                let staying = object.finalizers.iter().filter(|it| !remove.contains(it));
                patch["metadata"]["finalizers"] = json!(staying.chain(add).collect::<Vec<_>>());
            }
            if merge.is_some() {
                patch = with_record(writer, object, patch, precondition).await?;
            }
            writer.patch(object, patch, precondition).await
        }
    }
}

#[expect(clippy::disallowed_methods, reason = "its callers hold a permit")]
async fn detach(
    writer: Writer<'_>,
    object: &Object,
    detachment: &Detachment,
    precondition: &Precondition,
    on_patch: impl FnOnce(),
) -> Result<Existence, ApiError> {
    let options = DeleteOptions {
        propagation: match detachment.orphans {
            true => Propagation::Orphan,
            false => Propagation::Background,
        },
        ..DeleteOptions::default()
    };
    // Given only for an object that the patch would leave as it is.
    if let Precondition::Uid(_) = precondition {
        return writer.delete(object, options, precondition).await;
    }
    let removed = catalog::detached_finalizers(detachment, &object.finalizers);
    let staying = object.finalizers.iter().filter(|it| !removed.contains(it));
    let mut patch = detachment.patch.clone().unwrap_or_else(|| json!({}));
    patch["metadata"]["finalizers"] = json!(staying.collect::<Vec<_>>());
    let patch = with_record(writer, object, patch, precondition).await?;
    let patched = writer.patch_and_read(object, patch, precondition).await;
    if patched.as_ref().err().is_none_or(ApiError::is_inconclusive) {
        on_patch();
    }
    let patched = patched?;
    // A webhook may have put a finalizer back, and the delete would then cascade.
    if detachment.patch.is_none()
        && !catalog::detached_finalizers(detachment, &patched.finalizers).is_empty()
    {
        return Err(ApiError::Malformed(
            "an object whose finalizer was put back",
        ));
    }
    writer
        .delete(&patched, options, &Precondition::ResourceVersion)
        .await
}

#[expect(
    clippy::disallowed_methods,
    reason = "it goes through admission and deletes nothing"
)]
pub async fn dry_run_delete(writer: Writer<'_>, object: &Object) -> Result<(), ApiError> {
    let options = DeleteOptions {
        dry_run: true,
        ..DeleteOptions::default()
    };
    let answer = writer.delete(object, options, &Precondition::ResourceVersion);
    answer.await.map(drop)
}

pub fn may_have_happened<T>(outcome: &Result<T, ApiError>) -> bool {
    outcome
        .as_ref()
        .map_or_else(ApiError::is_inconclusive, |_| true)
}

pub enum Written {
    Done(Existence),
    Gone,
    /// The object had changed. This is how it was at this time, just afterwards, and what the
    /// write would have reported.
    Outdated(Box<Fetched>, Instant, Vec<Event>),
    Failed(ApiError),
}

/// Makes a step's delete, patch or force, and reports it. `known` is what its last try would have reported.
pub async fn perform(
    cx: Context<'_>,
    permit: Permit,
    precondition: Precondition,
    known: Option<Vec<Event>>,
    detail: Detail,
    beneath: &Cascade,
) -> Written {
    let id = permit.object().id.clone();
    let (mut events, is_stored) = (Vec::new(), known.is_some());
    let outcome = async {
        let Write::Detach(detachment) = permit.write() else {
            events = match known {
                Some(known) => known,
                None => events_for(cx, &permit, beneath).await?,
            };
            if !is_stored {
                cx.store_ahead(&id.uid, &events).await?;
            }
            return reported(cx, &mut events, send_if(cx.writer, permit, &precondition)).await;
        };
        let on_patch = || {
            [Event::Patched, Event::Changed]
                .iter()
                .for_each(|it| cx.emit(it(id.clone())))
        };
        let write = detach(
            cx.writer,
            permit.object(),
            detachment,
            &precondition,
            on_patch,
        );
        events.push(Event::Deleted(id.clone()));
        reported(cx, &mut events, write).await
    };
    let outcome = outcome.await;
    // After a conflict it may be sent again at once, with no time to store it anew.
    if outcome
        .as_ref()
        .err()
        .is_none_or(|it| *it.trouble() != Trouble::Conflict)
    {
        cx.settle(&id.uid);
    }
    if matches!(precondition, Precondition::Uid(_)) && may_have_happened(&outcome) {
        cx.warn(format!(
            "some of {} changed faster than a round trip, and were deleted straight after a fresh read, by UID and without a resource version",
            id.kind
        ));
    }
    match outcome {
        Ok(existence) => Written::Done(existence),
        Err(error) if *error.trouble() == Trouble::NoSuchObject => Written::Gone,
        Err(error) if *error.trouble() == Trouble::Conflict => {
            match cx.writer.refresh(&id, detail).await {
                Ok(Some(now)) => Written::Outdated(Box::new(now), Instant::now(), events),
                Ok(None) => Written::Gone,
                Err(_) => Written::Failed(error),
            }
        }
        Err(error) => Written::Failed(error),
    }
}

async fn events_for(
    cx: Context<'_>,
    permit: &Permit,
    beneath: &Cascade,
) -> Result<Vec<Event>, ApiError> {
    let object = permit.object();
    let Write::Patch { merge, add, remove } = permit.write() else {
        let leaks = possible_leaks(cx, object, beneath).await?;
        return Ok([Event::Deleted(object.id.clone())]
            .into_iter()
            .chain(leaks.into_iter().map(Event::PossibleLeak))
            .collect());
    };
    let is_custom = !is_builtin_group(&object.id.kind.group);
    let has_cloud_id = |finalizer: &str| {
        catalog::look_up(finalizer).map_or(is_custom, |it| !it.cloud_id.is_empty())
    };
    let whole = read_whole(cx, object, remove.iter().any(|it| has_cloud_id(it))).await?;
    let patched = (merge.is_some() || !add.is_empty()).then(|| Event::Patched(object.id.clone()));
    let forced = (!remove.is_empty()).then(|| Event::Forced {
        forced: Forced {
            object: object.id.clone(),
            finalizers: remove.as_slice().into(),
            confirmed: false,
        },
        leaks: remove
            .iter()
            .filter_map(|it| Some(leak(object, it, catalog::leak(it)?, &whole)))
            .collect(),
    });
    let is_recorded = merge
        .as_ref()
        .is_some_and(|it| undo::is_to_be_recorded(&object.id.kind, it));
    let changed = is_recorded.then(|| Event::Changed(object.id.clone()));
    Ok(patched.into_iter().chain(changed).chain(forced).collect())
}

/// What may leak is read while the object is still there. Null if not needed or not to be had.
async fn read_whole(cx: Context<'_>, object: &Object, needed: bool) -> Result<Value, ApiError> {
    if !needed {
        return Ok(Value::Null);
    }
    match cx.writer.refresh(&object.id, Detail::Whole).await {
        Err(error) if error.is_transient() => Err(error),
        outcome => Ok(outcome
            .ok()
            .flatten()
            .map_or(Value::Null, |whole| whole.body)),
    }
}

fn leak(object: &Object, finalizer: &str, what: &'static str, whole: &Value) -> Leak {
    Leak {
        object: object.id.clone(),
        finalizer: finalizer.into(),
        what,
        cloud_ids: match catalog::look_up(finalizer) {
            Some(_) => catalog::cloud_ids(finalizer, whole),
            None => leftover::ids_in_status(whole),
        },
    }
}

/// Emits the events unless the write is known not to have happened: also when its answer is lost,
/// and when the run is stopped while it is in flight. Otherwise they stay in `events`.
async fn reported(
    cx: Context<'_>,
    events: &mut Vec<Event>,
    write: impl Future<Output = Result<Existence, ApiError>>,
) -> Result<Existence, ApiError> {
    struct EmitOnDrop<'a>(Context<'a>, Vec<Event>);
    impl Drop for EmitOnDrop<'_> {
        fn drop(&mut self) {
            self.1.drain(..).for_each(|event| self.0.emit(event));
        }
    }
    let mut report = EmitOnDrop(cx, std::mem::take(events));
    let outcome = write.await;
    if !may_have_happened(&outcome) {
        *events = std::mem::take(&mut report.1);
    }
    for event in &mut report.1 {
        if let Event::Forced { forced, .. } = event {
            forced.confirmed = outcome.is_ok();
        }
    }
    outcome
}
