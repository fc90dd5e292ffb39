//! Terraform's own Ingresses and CronJobs, whose resources fail their delete if the object has gone.

use teardown_support::retry::retry;

use crate::cluster::{ApiError, Detail, Trouble};
use crate::config::{ActionName, OnFailure};
use crate::engine::context::{Context, StepFailure, end};
use crate::engine::{Event, write};
use crate::rules::clean::Disarm;
use crate::rules::gate::Gate;

const ATTEMPTS: usize = 8;

/// A patch that fails is only a warning. The object is then deleted if it has a finalizer, and
/// otherwise left to Terraform.
pub async fn all(cx: Context<'_>, disarms: &[Disarm]) -> Result<(), Box<StepFailure>> {
    let name = "disarm Terraform's own objects";
    cx.start_step(name, ActionName::Patch);
    let work = disarms.iter().map(|it| async move {
        match patch(cx, it).await {
            Ok(()) => cx.emit(Event::Patched(it.object.id.clone())),
            Err(error) if *error.trouble() == Trouble::NoSuchObject => {}
            Err(error) => cx.warn(format!("could not disarm {}: {error}", it.object.id)),
        }
    });
    let outcome = cx.bounded(futures::future::join_all(work)).await;
    end(
        cx,
        name,
        outcome.map(drop).map_err(Into::into),
        OnFailure::Fail,
    )
}

async fn patch(cx: Context<'_>, Disarm { object, rule, .. }: &Disarm) -> Result<(), ApiError> {
    let attempt = || async {
        let current = cx.writer.refresh(&object.id, Detail::Metadata).await?;
        let current = current.map_or_else(|| object.clone(), |it| it.object());
        let permit = Gate::permit_setting(&current, rule.patch.clone());
        let permit = permit.map_err(|_| ApiError::Protected(object.id.to_string()))?;
        write::send(cx.writer, permit).await
    };
    retry(attempt, |error: &ApiError, tries| {
        tries < ATTEMPTS && (error.is_transient() || *error.trouble() == Trouble::Conflict)
    })
    .await
}

/// Puts back, holding nothing, each that had to be deleted.
pub async fn put_back(cx: Context<'_>, deleted: impl Iterator<Item = &Disarm>) {
    for it in deleted {
        let (id, body) = (&it.object.id, it.stand_in());
        let create = cx
            .writer
            .create(&id.kind, id.namespace.as_deref(), &body, false);
        cx.warn(match cx.bounded(create).await {
            Ok(Ok(_)) => format!("{id} had to be deleted, and was put back empty for Terraform to delete"),
            Ok(Err(error)) => format!("{id} had to be deleted and could not be put back, so Terraform may fail on it once: {error}"),
            Err(_) => return,
        });
    }
}
