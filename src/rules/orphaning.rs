//! Deletes that leave something behind, because a controller lets go without cleaning up.

use std::collections::HashMap;

use serde_json::Value;

use super::PreparedStep;
use super::gate::{Going, fallout};
use super::select::{Dependencies, Graph, Included, Snapshot};
use crate::api::Builtin;
use crate::catalog::{self, Orphaning};
use crate::model::{Fetched, Metadata, Object, Uid};
use crate::report::Leak;

/// By parent, the objects that go with a step's deletes and are of concern, and those between.
#[derive(Default)]
pub struct Cascade(HashMap<Uid, Vec<Object>>);

impl Cascade {
    pub fn of(step: &PreparedStep, snapshot: &Snapshot, included: &Included) -> Self {
        let is_root = |it: &Object| included.get(it.uid()).is_some_and(|it| it.is_root());
        let live = || {
            snapshot
                .iter()
                .map(|it| &it.object)
                .filter(|it| !it.is_terminating())
        };
        let concerned = || live().filter(|it| is_of_concern(it) && !is_root(it));
        let Some(deletion) = step.deletion().filter(|_| concerned().next().is_some()) else {
            return Self::default();
        };
        let (graph, roots) = (
            Graph::new(snapshot),
            Vec::from_iter(live().filter(|it| is_root(it))),
        );
        // The gate has asked the same, and permits no delete without an answer.
        let walk =
            fallout(&graph, &roots, Going::Deleted(deletion.propagation)).unwrap_or_default();
        let on_the_way = walk.above(concerned().map(|it| (it.uid(), ())));
        let mut children = HashMap::<_, Vec<_>>::new();
        for edge in &walk.first_edges {
            if on_the_way.contains_key(edge.child.uid()) {
                let siblings = children.entry(edge.parent.clone()).or_default();
                siblings.push(edge.child.clone());
            }
        }
        Self(children)
    }

    pub fn children(&self, parent: &Uid) -> &[Object] {
        self.0.get(parent).map_or(&[], Vec::as_slice)
    }
}

/// Whether its body can say anything.
pub fn is_of_concern(object: &Object) -> bool {
    let mut finalizers = object.finalizers.iter();
    finalizers.any(|it| !catalog::orphaning(it).is_empty() || !catalog::takes_along(it).is_empty())
}

/// Whether its Namespace may have a policy for it.
pub fn may_inherit(whole: &Fetched) -> bool {
    let mut rules = (whole.metadata.finalizers.iter()).flat_map(|it| catalog::orphaning(it));
    rules.any(|it| !it.inherits.is_empty())
}

/// The rule is judged with the annotations that the object lacks and takes from its Namespace.
fn applies_in(rule: &Orphaning, whole: &Fetched, namespace: Option<&Metadata>) -> bool {
    let Some(namespace) = namespace.filter(|_| !rule.inherits.is_empty()) else {
        return rule.applies_to(&whole.body);
    };
    let mut annotations = whole.metadata.annotations.clone();
    for (own, theirs) in &rule.inherits {
        if let Some(value) = namespace.annotation(&theirs.replace("{group}", &whole.kind.group)) {
            annotations.entry(own.clone()).or_insert(value.into());
        }
    }
    let mut body = whole.body.clone();
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.insert("annotations".into(), serde_json::json!(annotations));
    }
    rule.applies_to(&body)
}

/// `going` is what goes with the objects above it, as from [`provisions`].
pub fn leak(whole: &Fetched, namespace: Option<&Metadata>, going: &[String]) -> Option<Leak> {
    let mut finalizers = whole.metadata.finalizers.iter();
    let (finalizer, what) = finalizers.find_map(|finalizer| {
        let rules = catalog::orphaning(finalizer);
        let by_policy = rules.iter().find(|it| applies_in(it, whole, namespace));
        let by_loss = catalog::ordered(&whole.kind)
            .filter(|_| !rules.is_empty() && loses_its_account(whole, going))
            .map(|it| &*it.leaks);
        Some((finalizer, by_policy.map(|it| &*it.leaks).or(by_loss)?))
    })?;
    Some(Leak {
        object: whole.object().id,
        finalizer: finalizer.as_str().into(),
        what,
        cloud_ids: catalog::cloud_ids(finalizer, &whole.body),
    })
}

/// One that names no account is cleaned up with its controller's, even as its namespace goes.
fn loses_its_account(whole: &Fetched, going: &[String]) -> bool {
    Dependencies::of(whole).is_some_and(|Dependencies { needs, .. }| {
        needs.iter().any(|it| !it.ends_with("__Namespace"))
            && needs.iter().any(|it| going.contains(it))
    })
}

/// What goes with an object and another may need, as a Flux inventory would list it.
pub fn provisions(object: &Object, whole: Option<&Fetched>) -> Vec<String> {
    match object.is(Builtin::Namespace) {
        true => vec![format!("_{}__Namespace", object.id.name)],
        false => whole
            .and_then(Dependencies::of)
            .map_or(Vec::new(), |it| it.provides),
    }
}

/// An object that a controller deletes with another.
pub struct TakenAlong<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// To be ignored for a cluster-scoped kind.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

pub fn references<'a>(whole: &'a Fetched) -> Vec<TakenAlong<'a>> {
    let reference = |it: &'a Value| {
        Some(TakenAlong {
            group: it["apiVersion"]
                .as_str()?
                .split_once('/')
                .map_or("", |it| it.0),
            kind: it["kind"].as_str()?,
            namespace: it["namespace"]
                .as_str()
                .or(whole.metadata.namespace.as_deref()),
            name: it["name"].as_str().filter(|it| !it.is_empty())?,
        })
    };
    let paths = (whole.metadata.finalizers.iter()).flat_map(|it| catalog::takes_along(it));
    paths
        .flat_map(|it| it.find(&whole.body))
        .filter_map(reference)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn a_namespaces_policy_counts_where_the_object_has_none() {
        let ack = (
            "finalizers.s3.services.k8s.aws/Bucket",
            "services.k8s.aws/deletion-policy",
        );
        let azure = (
            "serviceoperator.azure.com/finalizer",
            "serviceoperator.azure.com/reconcile-policy",
        );
        let s3 = "s3.services.k8s.aws/deletion-policy";
        for ((finalizer, key), own, inherited, expected) in [
            (ack, None, (s3, "retain"), true),
            (ack, None, (s3, "delete"), false),
            (
                ack,
                None,
                ("rds.services.k8s.aws/deletion-policy", "retain"),
                false,
            ),
            (ack, Some("delete"), (s3, "retain"), false),
            (ack, Some("retain"), (s3, "delete"), true),
            (azure, None, (azure.1, "detach-on-delete"), true),
            (azure, None, (azure.1, "skip"), true),
            (azure, None, (azure.1, "manage"), false),
            (azure, Some("manage"), (azure.1, "skip"), false),
        ] {
            let annotations = own.map(|it| json!({key: it}));
            let Sample(mut whole) = Sample::of("Widget", "a")
                .finalizers(&[finalizer])
                .with("metadata", json!({"annotations": annotations}));
            whole
                .metadata
                .annotations
                .extend(own.map(|it| (key.into(), it.into())));
            Arc::make_mut(&mut whole.kind).group = "s3.services.k8s.aws".into();
            let mut namespace = Metadata::default();
            namespace
                .annotations
                .insert(inherited.0.into(), inherited.1.into());
            let found = leak(&whole, Some(&namespace), &[]);
            assert_eq!(
                found.is_some(),
                expected,
                "{finalizer} {own:?} {inherited:?}"
            );
        }
    }

    #[test]
    fn a_release_leaks_if_the_account_that_it_names_goes_with_it() {
        let account = json!({"serviceAccountName": "robot"});
        let far = json!({"kubeConfig": {"secretRef": {"name": "far"}}});
        for (spec, going, expected) in [
            (&account, "home_robot__ServiceAccount", true),
            (&account, "other_robot__ServiceAccount", false),
            (&account, "_home__Namespace", true),
            (&far, "home_far__Secret", true),
            (&json!({}), "_home__Namespace", false),
        ] {
            let Sample(whole) = Sample::of("HelmRelease", "a")
                .finalizers(&["finalizers.fluxcd.io"])
                .with("metadata", json!({"namespace": "home"}))
                .with("spec", spec.clone());
            let found = leak(&whole, None, &[going.into()]);
            assert_eq!(found.is_some(), expected, "{spec} {going}");
        }
    }
}
