//! Reads what a delete would orphan. That comes first, since an orphaned object goes at once.

use std::collections::HashSet;
use std::time::Duration;

use futures::future::join_all;

use super::context::Context;
use crate::api::Builtin;
use crate::cluster::{ApiError, Detail, Trouble};
use crate::model::{Fetched, Manager, Object};
use crate::report::Leak;
use crate::rules::orphaning::{self, Cascade, TakenAlong};

/// An object that goes, and the accounts that go with those above it.
type Deleting = (Object, Vec<String>);

/// Of the object, and of all that goes with it. Only a passing failure to read the object itself
/// holds its delete back, since another kind may be down for good.
pub(super) async fn possible_leaks(
    cx: Context<'_>,
    root: &Object,
    beneath: &Cascade,
) -> Result<Vec<Leak>, ApiError> {
    let (first, mut level) = match examine(cx, root, &[], beneath).await {
        Err(error) if error.is_transient() => return Err(error),
        outcome => outcome.unwrap_or_default(),
    };
    let (mut leaks, mut seen) = (Vec::from_iter(first), HashSet::new());
    while !level.is_empty() {
        level.retain(|(it, _)| it.uid() != root.uid() && seen.insert(it.uid().clone()));
        let reads = level
            .iter()
            .map(|(it, going)| examine(cx, it, going, beneath));
        let mut next = Vec::new();
        for (outcome, (object, _)) in join_all(reads).await.into_iter().zip(&level) {
            let (leak, children) = or_warn(cx, &object.id, outcome);
            leaks.extend(leak);
            next.extend(children);
        }
        level = next;
    }
    Ok(leaks)
}

/// What it leaves, and what goes with it.
async fn examine(
    cx: Context<'_>,
    object: &Object,
    going: &[String],
    beneath: &Cascade,
) -> Result<(Option<Leak>, Vec<Deleting>), ApiError> {
    let whole = match orphaning::is_of_concern(object) {
        true => cx.writer.refresh(&object.id, Detail::Whole).await?,
        false => None,
    };
    let (mut leak, mut children) = (None, beneath.children(object.uid()).to_vec());
    if let Some(whole) = &whole {
        let namespace = or_warn(cx, &object.id, namespace_of(cx, whole).await);
        leak = orphaning::leak(whole, namespace.as_ref().map(|it| &it.metadata), going);
        let reads = orphaning::references(whole)
            .into_iter()
            .map(|it| follow(cx, it));
        for outcome in join_all(Vec::from_iter(reads)).await {
            children.extend(or_warn(cx, &object.id, outcome));
        }
    }
    // What it applied is what it leaves.
    if leak.is_some() && Manager::is_gitops(&object.id.kind) {
        children.clear();
    }
    let going = [going, &orphaning::provisions(object, whole.as_ref())].concat();
    let children = children.into_iter().map(|it| (it, going.clone()));
    Ok((leak, children.collect()))
}

async fn namespace_of(cx: Context<'_>, whole: &Fetched) -> Result<Option<Fetched>, ApiError> {
    let namespaces = Builtin::Namespace.kind();
    match &whole.metadata.namespace {
        Some(name) if orphaning::may_inherit(whole) => {
            cx.writer
                .get(namespaces, None, name, Detail::Metadata)
                .await
        }
        _ => Ok(None),
    }
}

/// Only its metadata, since it may be a Secret.
async fn follow(cx: Context<'_>, to: TakenAlong<'_>) -> Result<Option<Object>, ApiError> {
    let served = cx.writer.served(Duration::MAX).await?;
    let Some(kind) = served.find(to.kind, to.group) else {
        return Ok(None);
    };
    let found = cx.writer.get(kind, to.namespace, to.name, Detail::Metadata);
    Ok(found.await?.map(|it| it.object()))
}

/// A user who may delete only claims would be told of a forbidden read at every destroy.
fn or_warn<T: Default>(
    cx: Context<'_>,
    object: &impl std::fmt::Display,
    outcome: Result<T, ApiError>,
) -> T {
    outcome.unwrap_or_else(|cause| {
        if *cause.trouble() != Trouble::Forbidden {
            cx.warn(format!(
                "it is unknown what the deletion of {object} orphans: {cause}"
            ));
        }
        T::default()
    })
}
