//! One write to one object, and the events that report it.

use serde_json::{Value, json};

use crate::cluster::{ApiError, DeleteOptions, Detail, Trouble};
use crate::engine::Event;
use crate::engine::context::Context;
use crate::plan::arguments::Propagation;
use crate::plan::catalog;
use crate::plan::object::{Fetched, Object};
use crate::plan::report::{Forced, Leak};

pub enum Write {
    Delete(Propagation),
    Patch {
        merge: Option<Value>,
        add: Vec<Box<str>>,
        remove: Vec<Box<str>>,
    },
}

pub enum Written {
    Done,
    /// The object had changed. This is how it is now, or nothing if it is gone.
    Outdated(Option<Box<Fetched>>),
    Failed(ApiError),
}

pub async fn perform(cx: Context<'_>, object: &Object, write: Write, detail: Detail) -> Written {
    let outcome = match write {
        Write::Delete(propagation) => delete(cx, object, propagation).await,
        Write::Patch { merge, add, remove } => patch(cx, object, merge, add, remove).await,
    };
    match outcome {
        Ok(()) => Written::Done,
        Err(error) if *error.trouble() == Trouble::NoSuchObject => Written::Outdated(None),
        Err(error) if *error.trouble() == Trouble::Conflict => {
            match cx.writer.refresh(&object.id, detail).await {
                Ok(now) => Written::Outdated(now.map(Box::new)),
                Err(_) => Written::Failed(error),
            }
        }
        Err(error) => Written::Failed(error),
    }
}

async fn delete(
    cx: Context<'_>,
    object: &Object,
    propagation: Propagation,
) -> Result<(), ApiError> {
    let rule = |finalizer: &str| catalog::look_up(finalizer)?.leaks_if_deleted.as_ref();
    let whole = read_whole(
        cx,
        object,
        object.finalizers.iter().any(|it| rule(it).is_some()),
    )
    .await?;
    let leaks = object.finalizers.iter().filter_map(|finalizer| {
        let rule = rule(finalizer).filter(|rule| rule.fields.matches(&whole))?;
        Some(leak(object, finalizer, &rule.leaks, &whole))
    });
    let leaks: Vec<_> = leaks.filter(|_| !whole.is_null()).collect();
    let report = |_| {
        cx.emit(Event::Deleted(object.id.clone()));
        leaks
            .into_iter()
            .for_each(|leak| cx.emit(Event::PossibleLeak(leak)));
    };
    reported(
        report,
        cx.writer.delete(
            object,
            DeleteOptions {
                propagation,
                ..DeleteOptions::default()
            },
        ),
    )
    .await
}

async fn patch(
    cx: Context<'_>,
    object: &Object,
    merge: Option<Value>,
    add: Vec<Box<str>>,
    remove: Vec<Box<str>>,
) -> Result<(), ApiError> {
    let is_edit = merge.is_some() || !add.is_empty();
    if !is_edit && remove.is_empty() {
        return Ok(());
    }
    let has_cloud_id =
        |finalizer: &str| catalog::look_up(finalizer).is_some_and(|it| !it.cloud_id.is_empty());
    let whole = read_whole(cx, object, remove.iter().any(|it| has_cloud_id(it))).await?;
    let mut patch = merge.unwrap_or_else(|| json!({}));
    if !add.is_empty() || !remove.is_empty() {
        let staying = object
            .finalizers
            .iter()
            .filter(|finalizer| !remove.contains(finalizer));
        patch["metadata"]["finalizers"] = json!(staying.chain(&add).collect::<Vec<_>>());
    }
    let report = |confirmed| {
        if is_edit {
            cx.emit(Event::Patched(object.id.clone()));
        }
        if !remove.is_empty() {
            let forced = Forced {
                object: object.id.clone(),
                finalizers: remove.as_slice().into(),
                confirmed,
            };
            let leaks = remove
                .iter()
                .filter_map(|it| Some(leak(object, it, catalog::leak(it)?, &whole)));
            cx.emit(Event::Forced {
                forced,
                leaks: leaks.collect(),
            });
        }
    };
    reported(report, cx.writer.patch(object, patch)).await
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
        cloud_ids: catalog::cloud_ids(finalizer, whole),
    }
}

/// Reports a write unless it is known not to have happened: also when its answer is lost, and when
/// the run is stopped while it is in flight. The argument says whether it was confirmed.
async fn reported(
    report: impl FnOnce(bool),
    write: impl Future<Output = Result<(), ApiError>>,
) -> Result<(), ApiError> {
    struct Unanswered<F: FnOnce(bool)>(Option<F>);
    impl<F: FnOnce(bool)> Drop for Unanswered<F> {
        fn drop(&mut self) {
            if let Some(report) = self.0.take() {
                report(false);
            }
        }
    }
    let mut unanswered = Unanswered(Some(report));
    let outcome = write.await;
    if !outcome.as_ref().is_err_and(ApiError::is_inconclusive)
        && let Some(report) = unanswered.0.take()
        && outcome.is_ok()
    {
        report(true);
    }
    outcome
}
