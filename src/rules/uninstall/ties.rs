//! Which objects outlive a release, and need it or came from it.

use std::sync::Arc;

use serde_json::Value;

use crate::api::{Builtin, Kind, NamespacedName, Served, any_matches};
use crate::catalog::{Controller, controllers};
use crate::cluster::{Detail, Query};
use crate::helm::inventory::{Belonging, Inventory};
use crate::helm::manifest::Manifested;
use crate::helm::record::Installed;
use crate::model::{Fetched, Identity, Object, Webhook, declared, service_of};
use crate::rules::controllers::{Basis, Controllers};

const WEBHOOKS: [Builtin; 2] = [
    Builtin::ValidatingWebhookConfiguration,
    Builtin::MutatingWebhookConfiguration,
];

pub struct Uninstall<'a> {
    pub name: &'a NamespacedName,
    pub installed: &'a Installed,
    inventory: Inventory,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// The release's workloads clear this finalizer of it.
    Served {
        finalizer: String,
        basis: Basis,
    },
    /// The release's own namespace, which Terraform deletes after the release.
    OwnNamespace {
        finalizer: String,
    },
    /// Its CRD is one that the uninstall leaves.
    Instance,
    /// A volume of the release's storage driver.
    Volume {
        driver: String,
        is_retained: bool,
    },
    /// A StatefulSet of the release made it.
    Claim,
    Hook,
    /// It sends requests to a Service of the release. For a webhook configuration, these webhooks do.
    Caller {
        webhooks: Vec<String>,
    },
}

#[derive(Clone)]
pub struct Tied {
    pub object: Object,
    pub tie: Tie,
    /// What to delete in order to remove it. For a volume, its claim if it has one.
    pub target: Option<Arc<Identity>>,
}

impl<'a> Uninstall<'a> {
    pub fn new(name: &'a NamespacedName, installed: &'a Installed) -> Self {
        Self {
            name,
            installed,
            inventory: Inventory::of(&installed.release),
        }
    }

    /// The catalog's entries for what the release runs.
    pub fn controllers(&self) -> impl Iterator<Item = &'static Controller> {
        let installation = &self.installed.footprint.installation;
        controllers::all().filter(|it| !installation.workloads.is_empty() && installation.is(it))
    }

    fn deleted(&self, kind: &str) -> impl Iterator<Item = &Manifested> {
        self.installed
            .release
            .objects
            .iter()
            .filter(move |it| it.kind == kind && !it.kept)
    }

    /// A chart may have its CSIDriver as a kept hook, or its controller may make it.
    fn csi_drivers(&self) -> impl Iterator<Item = &str> {
        let hooks = self.installed.footprint.hooks.iter().map(|it| &it.object);
        let objects = self.installed.release.objects.iter().chain(hooks);
        let known = self.controllers().flat_map(|it| &it.csi_drivers);
        objects
            .filter(|it| it.kind == "CSIDriver")
            .map(|it| &it.name)
            .chain(known)
            .map(String::as_str)
    }

    fn deletes_the_crd_of(&self, kind: &Kind) -> bool {
        let mut defined = self
            .deleted("CustomResourceDefinition")
            .filter_map(|it| it.defines.as_ref());
        defined.any(|it| it.plural == kind.plural && it.group == kind.group)
    }

    /// Every list that may hold something for [`Self::judge`].
    pub fn lists(&self, served: &Served) -> Vec<Query> {
        let footprint = &self.installed.footprint;
        let installation = &footprint.installation;
        let mut lists = Vec::<Query>::new();
        let mut add = |kind: &Arc<Kind>, namespace: Option<&str>, detail| {
            let query = Query::new(kind, namespace, detail);
            let covers = |it: &Query| {
                it.kind.is(kind) && (it.namespace.is_none() || it.namespace == query.namespace)
            };
            if !lists.iter().any(covers) {
                lists.push(query);
            }
        };
        if self.deleted("Service").next().is_some() {
            for kind in WEBHOOKS.into_iter().chain([Builtin::APIService]) {
                add(kind.kind(), None, Detail::Whole);
            }
        }
        if self.csi_drivers().next().is_some() {
            add(Builtin::PersistentVolume.kind(), None, Detail::Whole);
        }
        for pattern in self.controllers().flat_map(|it| &it.kinds) {
            for kind in served.resolve(pattern).unwrap_or_default() {
                add(&kind, None, Detail::Metadata);
            }
        }
        let defines: Vec<_> = self
            .controllers()
            .flat_map(|it| it.defines.clone())
            .collect();
        let updates: Vec<_> = footprint.rbac.updates(&installation.accounts).collect();
        for kind in served.kinds.iter().filter(|it| it.stored && !it.is_event()) {
            let name = kind.to_string();
            if installation.defines.contains(&name) || any_matches(&defines, &name) {
                add(kind, None, Detail::Metadata);
            }
            for (_, only_in) in updates
                .iter()
                .filter(|it| it.0.names(&kind.plural, &kind.group))
            {
                if kind.namespaced || only_in.is_none() {
                    add(kind, *only_in, Detail::Metadata);
                }
            }
        }
        if self.may_update_everything() {
            add(Builtin::Namespace.kind(), None, Detail::Metadata);
        }
        for (namespace, _) in &footprint.claim_prefixes {
            add(
                Builtin::PersistentVolumeClaim.kind(),
                Some(namespace),
                Detail::Metadata,
            );
        }
        for hook in footprint.hooks.iter().filter(|it| !it.is_still_to_run) {
            if let Some(kind) = served.find(&hook.object.kind, &hook.object.group) {
                add(kind, Some(&hook.object.namespace), Detail::Metadata);
            }
        }
        lists
    }

    /// The objects that the uninstall itself will create and leave. They have no UID yet.
    pub fn future_hooks(&self, served: &Served) -> Vec<Tied> {
        let hooks = self
            .installed
            .footprint
            .hooks
            .iter()
            .filter(|it| it.is_still_to_run);
        let foresee = |hook: &Manifested| {
            let kind = served.find(&hook.kind, &hook.group)?;
            Some(tied(named(kind, &hook.namespace, &hook.name), Tie::Hook))
        };
        hooks.filter_map(|it| foresee(&it.object)).collect()
    }

    pub fn judge(&self, fetched: &Fetched) -> Option<Tied> {
        let object = fetched.object();
        if let Some(tie) = self.own_namespace(&object) {
            return Some(tied(object, tie));
        }
        if let Some(tie) = self.served(&object) {
            // The plan has said what is left to the hook, and the CRD takes the rest along.
            let is_the_hooks =
                self.installed.pre_delete.is_some() && self.deletes_the_crd_of(&fetched.kind);
            return (!is_the_hooks).then(|| tied(object, tie));
        }
        // What has an owner goes with that, or is found through it.
        let goes_anyway = self.inventory.belonging(self.name, fetched) == Belonging::Owned
            || !object.owners.is_empty();
        let tie = self.other_tie(fetched).filter(|_| !goes_anyway)?;
        if matches!(tie, Tie::Volume { .. }) {
            let claim = fetched
                .text("/spec/claimRef/namespace")
                .zip(fetched.text("/spec/claimRef/name"));
            let claim = claim.filter(|_| fetched.text("/status/phase") != Some("Released"));
            let target = claim.map(|(namespace, name)| {
                named(Builtin::PersistentVolumeClaim.kind(), namespace, name).id
            });
            return Some(Tied {
                target,
                ..tied(object, tie)
            });
        }
        (!object.is_terminating()).then(|| tied(object, tie))
    }

    fn may_update_everything(&self) -> bool {
        let footprint = &self.installed.footprint;
        footprint
            .rbac
            .may_update_everything(&footprint.installation.accounts)
    }

    /// Here even a role for everything is worth a word, since the namespace always outlives the release.
    fn own_namespace(&self, object: &Object) -> Option<Tie> {
        if !object.is(Builtin::Namespace) || *object.id.name != *self.name.namespace.as_str() {
            return None;
        }
        let finalizer = match self.served(object) {
            Some(Tie::Served { finalizer, .. }) => finalizer,
            _ => {
                let mut unclaimed = object
                    .finalizers
                    .iter()
                    .filter(|it| controllers::clearing(it).is_none());
                unclaimed
                    .find(|_| self.may_update_everything())?
                    .to_string()
            }
        };
        Some(Tie::OwnNamespace { finalizer })
    }

    /// A role for everything would make the release answer for every finalizer in the cluster.
    fn served(&self, object: &Object) -> Option<Tie> {
        let footprint = &self.installed.footprint;
        let release = Controllers {
            installations: std::slice::from_ref(&footprint.installation),
            rbac: &footprint.rbac,
        };
        let basis_for =
            |it: &str| Some((release.of_finalizer(it, &object.id).basis()?, it.to_owned()));
        let (basis, finalizer) = object
            .finalizers
            .iter()
            .filter_map(|it| basis_for(it))
            .min()?;
        (basis < Basis::WildcardRole).then_some(Tie::Served { finalizer, basis })
    }

    fn other_tie(&self, fetched: &Fetched) -> Option<Tie> {
        let (footprint, kind, metadata) =
            (&self.installed.footprint, &fetched.kind, &fetched.metadata);
        let is_in = |namespace: &str| {
            metadata
                .namespace
                .as_deref()
                .is_none_or(|it| it == namespace)
        };
        let is_this = |it: &Manifested| {
            (&it.kind, &it.group, &it.name) == (&kind.kind, &kind.group, &metadata.name)
                && is_in(&it.namespace)
        };
        let is_made_from = |(namespace, prefix): &(String, String)| {
            is_in(namespace) && declared::claim_prefix(&metadata.name) == Some(prefix)
        };
        let is_ours = |client: &Value| {
            service_of(client).is_some_and(|it| {
                self.deleted("Service")
                    .any(|ours| it == (&*ours.namespace, &*ours.name))
            })
        };
        if footprint
            .hooks
            .iter()
            .any(|it| !it.is_still_to_run && is_this(&it.object))
        {
            Some(Tie::Hook)
        } else if WEBHOOKS.iter().any(|it| it.is(kind)) {
            let calling = Webhook::all_in(fetched).filter(|it| is_ours(&it.entry["clientConfig"]));
            let webhooks: Vec<_> = calling.map(|it| it.name().to_owned()).collect();
            (!webhooks.is_empty()).then_some(Tie::Caller { webhooks })
        } else if Builtin::APIService.is(kind) {
            is_ours(&fetched.body["spec"]).then_some(Tie::Caller {
                webhooks: Vec::new(),
            })
        } else if Builtin::PersistentVolume.is(kind) {
            let driver = fetched.text("/spec/csi/driver")?;
            let is_retained = fetched.text("/spec/persistentVolumeReclaimPolicy") != Some("Delete");
            self.csi_drivers()
                .any(|it| it == driver)
                .then(|| Tie::Volume {
                    driver: driver.into(),
                    is_retained,
                })
        } else if Builtin::PersistentVolumeClaim.is(kind) {
            footprint
                .claim_prefixes
                .iter()
                .any(is_made_from)
                .then_some(Tie::Claim)
        } else {
            let stays = footprint.installation.defines.contains(&kind.to_string())
                && !self.deletes_the_crd_of(kind);
            let accounts = &footprint.installation.accounts;
            let is_anothers = footprint
                .rbac
                .confines_elsewhere(accounts, &fetched.object().id);
            (stays && !is_anothers).then_some(Tie::Instance)
        }
    }
}

fn tied(object: Object, tie: Tie) -> Tied {
    Tied {
        target: Some(object.id.clone()),
        object,
        tie,
    }
}

fn named(kind: &Arc<Kind>, namespace: &str, name: &str) -> Object {
    let metadata = crate::model::Metadata {
        name: name.into(),
        namespace: kind.namespaced.then(|| namespace.into()),
        ..Default::default()
    };
    Fetched {
        kind: kind.clone(),
        metadata,
        body: Value::Null,
    }
    .object()
}
