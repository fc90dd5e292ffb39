//! Patches that only help the rest of the destroy: of Terraform's own Ingresses and CronJobs, whose
//! resources fail if the object has gone, and of webhooks that will lose their Service.

use serde_json::Value;

use crate::config::{ActionName, OnFailure};
use crate::engine::context::{Context, StepFailure, end};
use crate::engine::write;
use crate::model::{Fetched, Object};
use crate::rules::clean::Disarm;
use crate::rules::clean::callers::failing_open;

/// If one fails, the object is deleted if it has a finalizer, and otherwise left to Terraform.
pub async fn own_objects(cx: Context<'_>, disarms: &[Disarm]) -> Result<(), Box<StepFailure>> {
    let patches = disarms
        .iter()
        .map(|it| patch(cx, &it.object, |_| it.patch()));
    step(cx, "disarm Terraform's own objects", patches).await
}

pub async fn webhooks(cx: Context<'_>, configurations: &[Object]) -> Result<(), Box<StepFailure>> {
    let patches = configurations.iter().map(|it| patch(cx, it, failing_open));
    step(
        cx,
        "let requests pass the webhooks that will not answer",
        patches,
    )
    .await
}

/// It appears among the steps only if there is a patch.
async fn step(
    cx: Context<'_>,
    name: &str,
    patches: impl ExactSizeIterator<Item = impl Future<Output = ()>>,
) -> Result<(), Box<StepFailure>> {
    if patches.len() == 0 {
        return Ok(());
    }
    cx.start_step(name, ActionName::Patch);
    let outcome = cx.bounded(futures::future::join_all(patches)).await;
    end(
        cx,
        name,
        outcome.map(drop).map_err(Into::into),
        OnFailure::Fail,
    )
}

/// One that fails is only a warning.
async fn patch(cx: Context<'_>, object: &Object, merge: impl Fn(&Fetched) -> Value) {
    if let Err(error) = write::change_setting(cx, &object.id, |it| Some(merge(it))).await {
        cx.warn(format!(
            "could not patch {}, so the rest of the destroy may fail on it: {error}",
            object.id
        ));
    }
}

/// Puts back, holding nothing, each that had to be deleted.
pub async fn put_back(cx: Context<'_>, deleted: impl Iterator<Item = &Disarm>) {
    for it in deleted {
        let (id, body) = (&it.object.id, it.stand_in());
        let create = cx
            .writer
            .create(&id.kind, id.namespace.as_deref(), &body, false);
        cx.warn(match cx.bounded(create).await {
            Ok(Ok(_)) => format!("{id} had to be deleted, and was put back empty for Terraform to delete. If this destroy is given up, apply with -replace for its resource"),
            Ok(Err(error)) => format!("{id} had to be deleted and could not be put back, so Terraform may fail on it once: {error}"),
            Err(_) => return,
        });
    }
}
