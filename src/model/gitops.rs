//! The marks that Argo CD and Flux leave on what they apply.

use std::fmt;

use super::{Fetched, Identity, Metadata};
use crate::api::{Kind, KindPattern};
use crate::catalog;

/// <https://argo-cd.readthedocs.io/en/stable/user-guide/sync-options/>
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// <https://argo-cd.readthedocs.io/en/stable/user-guide/resource_tracking/>
const ARGO_INSTANCE_LABELS: [&str; 2] =
    ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];
/// As which it applies. It writes an Application's status under another name.
const ARGO_FIELD_MANAGER: &str = "argocd-controller";

/// The label by which Argo CD tracks up to 2.14. Helm charts set the same one.
pub fn argo_instance(metadata: &Metadata) -> Option<&str> {
    ARGO_INSTANCE_LABELS
        .iter()
        .find_map(|key| metadata.label(key))
}

/// The Application that applied an object, as `name` or `namespace_name`.
fn argo_application(metadata: &Metadata) -> Option<&str> {
    if let Some(id) = metadata.annotation("argocd.argoproj.io/tracking-id") {
        let (application, target) = id.split_once(':')?;
        return target
            .ends_with(&format!("/{}", metadata.name))
            .then_some(application);
    }
    let mut writers = metadata.managed_fields.iter();
    argo_instance(metadata).filter(|_| writers.any(|it| &*it.manager == ARGO_FIELD_MANAGER))
}

pub fn sync_options(metadata: &Metadata) -> impl Iterator<Item = &str> {
    let options = metadata.annotation(SYNC_OPTIONS).unwrap_or_default();
    options
        .split(',')
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

pub fn is_argo_project(kind: &Kind) -> bool {
    (&*kind.kind, &*kind.group) == ("AppProject", ARGO_APPLICATION.1)
}

/// The GitOps object that applied another. These leave marks instead of owner references.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Manager {
    pub kind: &'static str,
    /// Argo CD leaves out its own namespace.
    pub namespace: Option<String>,
    pub name: String,
}

const ARGO_APPLICATION: (&str, &str) = ("Application", "argoproj.io");

impl Manager {
    pub fn is_argo_application(kind: &Kind) -> bool {
        (&*kind.kind, &*kind.group) == ARGO_APPLICATION
    }

    /// Whether objects of this kind apply others.
    pub fn is_gitops(kind: &Kind) -> bool {
        Self::is_argo_application(kind)
            || catalog::manager(kind).is_some_and(|it| it.marks.is_some())
    }

    /// The kind of the object that it names.
    pub fn kind_pattern(&self) -> KindPattern {
        let mut all = catalog::all(|file| &file.managers);
        let marking = all.find(|it| it.marks.as_ref().is_some_and(|it| it.kind == self.kind));
        let (kind, group) = marking.map_or(ARGO_APPLICATION, |it| it.kind.plural_and_group());
        KindPattern::exactly(kind, group)
    }

    pub(super) fn of(fetched: &Fetched) -> Option<Self> {
        let metadata = &fetched.metadata;
        // Controllers copy labels and annotations to their children, which are theirs alone.
        if metadata
            .owner_references
            .iter()
            .any(|owner| owner.controller)
        {
            return None;
        }
        let argo = argo_application(metadata).map(|application| {
            let (namespace, name) = match application.split_once('_') {
                Some((namespace, name)) => (Some(namespace.to_owned()), name),
                None => (None, application),
            };
            Self {
                kind: ARGO_APPLICATION.0,
                namespace,
                name: name.to_owned(),
            }
        });
        argo.or_else(|| {
            // The built-in marks come first, so that no added entry hides them.
            let managers = catalog::BUILT_IN
                .managers
                .iter()
                .chain(catalog::all(|file| &file.managers));
            let mut all = managers.filter_map(|it| it.marks.as_ref());
            all.find_map(|marks| {
                Some(Self {
                    kind: &marks.kind,
                    name: metadata.label(&marks.name)?.to_owned(),
                    namespace: Some(metadata.label(&marks.namespace)?.to_owned()),
                })
            })
        })
    }

    /// The marks that this object would leave on what it applies: none, for most kinds.
    pub fn marks_left_by(id: &Identity) -> Vec<Self> {
        let kind = (id.kind.kind.as_str(), id.kind.group.as_str());
        let mark = |kind, namespace: Option<&str>| Self {
            kind,
            namespace: namespace.map(String::from),
            name: id.name.to_string(),
        };
        let namespace = id.namespace.as_deref();
        if kind == ARGO_APPLICATION {
            return vec![
                mark(ARGO_APPLICATION.0, namespace),
                mark(ARGO_APPLICATION.0, None),
            ];
        }
        let marks = catalog::manager(&id.kind).and_then(|it| it.marks.as_ref());
        Vec::from_iter(marks.map(|it| mark(&it.kind, namespace)))
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}
