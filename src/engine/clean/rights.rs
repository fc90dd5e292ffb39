//! Asks whether each derived write is allowed, before the first is made.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use teardown_support::words::first_few;

use crate::cluster::Cluster;
use crate::model::Identity;
use crate::rules::StepError;
use crate::rules::clean::Derived;

/// A role may name its objects, but hardly more than these.
const MOST_NAMES: usize = 20;

/// Only a clear refusal counts. If a question fails, the write itself will tell.
pub async fn check(cluster: &Cluster, derived: &Derived) -> Result<(), StepError> {
    let mut writes = BTreeMap::<_, Vec<_>>::new();
    for (verb, id) in derived.writes() {
        writes
            .entry((verb, id.kind.to_string()))
            .or_default()
            .push(id);
    }
    let mut questions = Vec::new();
    for ((verb, kind), objects) in &writes {
        questions.push(async move {
            let refused = refused_in(cluster, verb, objects).await;
            let namespaces = first_few(refused.iter().flatten(), 5);
            let place = if namespaces.is_empty() { "" } else { " in " };
            (!refused.is_empty()).then(|| format!("{verb} on {kind}{place}{namespaces}"))
        });
    }
    let missing = Vec::from_iter(join_all(questions).await.into_iter().flatten());
    match missing.is_empty() {
        true => Ok(()),
        false => Err(StepError::MissingRights(missing)),
    }
}

/// The namespaces in which it is refused, for objects of one kind.
async fn refused_in<'a>(
    cluster: &Cluster,
    verb: &str,
    objects: &[&'a Identity],
) -> BTreeSet<Option<&'a str>> {
    let kind = &objects[0].kind;
    let is_refused = |namespace: Option<&'a str>, name: Option<&'a str>| async move {
        matches!(cluster.may(verb, kind, namespace, name).await, Ok(false))
    };
    let mut refused = BTreeSet::new();
    if !is_refused(None, None).await {
        return refused;
    }
    for namespace in objects
        .iter()
        .map(|it| it.namespace.as_deref())
        .collect::<BTreeSet<_>>()
    {
        if namespace.is_some() && !is_refused(namespace, None).await {
            continue;
        }
        let here: Vec<_> = objects
            .iter()
            .filter(|it| it.namespace.as_deref() == namespace)
            .collect();
        for id in &here[..here.len().min(MOST_NAMES)] {
            if is_refused(namespace, Some(&*id.name)).await {
                refused.insert(namespace);
                break;
            }
        }
    }
    refused
}
