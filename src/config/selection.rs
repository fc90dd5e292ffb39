//! Which objects a step is about, and the rules that keep that from widening by accident.

use std::fmt;

use teardown_support::words::join;

use crate::api::{
    Builtin, FieldFilter, FieldPath, Glob, Kind, KindPattern, LabelSelector, NameSet,
    NamespacedName, any_matches,
};
use crate::model::{Fetched, Identity, Metadata};

/// Filters that combine with AND. An absent one does not narrow; an empty list matches nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Absent only where `releases` or `ancestors` says what is meant.
    pub kinds: Option<Vec<KindPattern>>,
    pub namespaces: Option<Vec<Glob>>,
    pub names: Option<NameSet>,
    pub labels: Option<LabelSelector>,
    pub fields: Option<FieldFilter>,
    pub finalizers: Option<Vec<Glob>>,
    pub terminating: bool,
    pub releases: Option<Vec<NamespacedName>>,
    /// Only descendants of what this selects.
    pub ancestors: Option<Box<Selection>>,
    pub reference: Option<Reference>,
    pub keep: Option<FieldFilter>,
    pub origin: Origin,
}

/// Only objects whose field `via` names something that `target` selects.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub via: FieldPath,
    pub target: Box<Selection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Typed by a person, so a kind that is not served may be a mistake.
    #[default]
    Written,
    BuiltIn,
    /// Only looked at, so protected objects are not set aside.
    Inspection,
    /// From a recipe that was limited to some namespaces, which cluster-scoped objects are not in.
    NarrowedRecipe,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    #[error("{0} is a namespaced kind, so the step needs `namespaces`; write [\"*\"] for all")]
    NeedsNamespaces(String),
    #[error(
        "{0} is a cluster-scoped kind, which `namespaces` does not narrow. Writing to it needs `names` ([\"*\"] for all), `labels`, `owned_by` or `helm_releases`"
    )]
    Unqualified(String),
}

impl Selection {
    /// One object, by its name.
    pub fn only(id: &Identity) -> Self {
        Self {
            kinds: Some(vec![KindPattern::exactly(&id.kind.plural, &id.kind.group)]),
            namespaces: id.namespace.as_deref().map(|it| vec![Glob::literal(it)]),
            names: Some(vec![Glob::literal(&id.name)].into()),
            origin: Origin::BuiltIn,
            ..Self::default()
        }
    }

    pub fn selects_nothing(&self) -> bool {
        let globs = [&self.namespaces, &self.finalizers];
        globs
            .iter()
            .any(|list| list.as_ref().is_some_and(Vec::is_empty))
            || self.names.as_ref().is_some_and(NameSet::is_empty)
            || self.kinds.as_ref().is_some_and(Vec::is_empty)
            || self.releases.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether it says which cluster-scoped objects it means.
    pub fn is_qualified(&self) -> bool {
        self.names.is_some()
            || self.labels.is_some()
            || self.releases.is_some()
            || self.ancestors.is_some()
            || self.reference.is_some()
    }

    pub fn check_scope(&self, kind: &Kind, writes: bool) -> Result<(), ScopeError> {
        if kind.namespaced && self.namespaces.is_none() && self.releases.is_none() {
            Err(ScopeError::NeedsNamespaces(kind.to_string()))
        } else if !kind.namespaced && writes && !self.is_qualified() {
            Err(ScopeError::Unqualified(kind.to_string()))
        } else {
            Ok(())
        }
    }

    /// The selections that must be resolved first, in that order, and then this one.
    pub fn with_prerequisites(&self) -> Vec<&Self> {
        let referred = self.reference.as_ref().map(|reference| &reference.target);
        let needed = self.ancestors.iter().chain(referred);
        needed
            .flat_map(|it| it.with_prerequisites())
            .chain([self])
            .collect()
    }

    /// Whether a recipe's `namespaces` rules this kind out: its objects are in no namespace, and
    /// nothing ties them to one.
    pub fn leaves_alone(&self, kind: &Kind) -> bool {
        let is_tied = self.reference.is_some() || self.ancestors.is_some();
        self.origin == Origin::NarrowedRecipe && !kind.namespaced && !is_tied
    }

    pub fn needs_whole_objects(&self) -> bool {
        self.fields.is_some() || self.keep.is_some() || self.reference.is_some()
    }

    /// The namespaces, if all are named in full.
    pub fn exact_namespaces(&self) -> Option<Vec<&str>> {
        self.namespaces.as_ref()?.iter().map(Glob::exact).collect()
    }

    pub fn covers_namespace(&self, namespace: Option<&str>) -> bool {
        match (&self.namespaces, namespace) {
            (Some(globs), Some(namespace)) => any_matches(globs, namespace),
            // A cluster-scoped object is in no namespace, so it counts only if its kind is named.
            (Some(globs), None) => self.kinds.is_some() || globs.iter().any(Glob::is_everything),
            (None, _) => true,
        }
    }

    /// The filters that need nothing but the object.
    pub fn admits(&self, object: &Fetched) -> bool {
        let metadata = &object.metadata;
        self.covers_namespace(metadata.namespace.as_deref())
            && self
                .names
                .as_ref()
                .is_none_or(|names| names.matches(&metadata.name))
            && self
                .labels
                .as_ref()
                .is_none_or(|labels| labels.matches(&metadata.labels))
            && self
                .fields
                .as_ref()
                .is_none_or(|fields| fields.matches(&object.body))
            && self.finalizers.as_ref().is_none_or(|globs| {
                metadata
                    .finalizers
                    .iter()
                    .any(|finalizer| any_matches(globs, finalizer))
            })
            && (!self.terminating || metadata.deletion_timestamp.is_some())
    }

    /// Whether `kinds = ["*"]` leaves this object out.
    pub fn wildcard_spares(&self, kind: &Kind, metadata: &Metadata) -> bool {
        let namespace = metadata.namespace.as_deref().unwrap_or_default();
        let named_in_full = self
            .namespaces
            .iter()
            .flatten()
            .any(|it| it.exact() == Some(namespace));
        let is_release_record = (Builtin::Secret.is(kind) || Builtin::ConfigMap.is(kind))
            && metadata.label("owner") == Some("helm");
        // Kubernetes puts these back as long as their namespace lives.
        let is_furniture = match (
            kind.group.as_str(),
            kind.plural.as_str(),
            metadata.name.as_str(),
        ) {
            ("", "serviceaccounts", "default") | ("", "configmaps", "kube-root-ca.crt") => true,
            (
                "" | "discovery.k8s.io",
                "services" | "endpoints" | "endpointslices",
                "kubernetes",
            ) => namespace == "default",
            _ => false,
        };
        (namespace.starts_with("kube-") && !named_in_full) || is_release_record || is_furniture
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let globs = |word, list: &Option<Vec<Glob>>| {
            list.as_ref()
                .map(|globs| format!("{word} {}", join(globs, ", ")))
        };
        let parts = [
            self.terminating.then(|| "terminating".to_owned()),
            Some(
                self.kinds
                    .as_ref()
                    .map_or("objects".to_owned(), |kinds| join(kinds, ", ")),
            ),
            self.names.as_ref().map(|names| format!("named {names}")),
            self.releases
                .as_ref()
                .map(|releases| format!("of release {}", join(releases, ", "))),
            globs("in", &self.namespaces),
            self.labels
                .as_ref()
                .map(|labels| format!("labelled {labels}")),
            self.fields.as_ref().map(|fields| format!("where {fields}")),
            globs("with finalizer", &self.finalizers),
            self.keep.as_ref().map(|keep| format!("except {keep}")),
            self.ancestors
                .as_ref()
                .map(|ancestors| format!("owned by {ancestors}")),
            self.reference
                .as_ref()
                .map(|it| format!("whose {} names {}", it.via, it.target)),
        ];
        f.write_str(&join(parts.into_iter().flatten(), " "))
    }
}
