//! What is noted of each object while its body is at hand.

use std::sync::Arc;

use serde_json::Value;

use super::profile::{Profile, Profiles};
use crate::api::{Builtin, NamespacedName};
use crate::catalog::{self, TieRule};
use crate::helm::inventory::stamped_release;
use crate::model::{Fetched, Installation, Rbac, Uid, Webhook, service_of};

#[derive(Clone, Debug)]
pub struct Traits {
    pub(super) profile: Arc<Profile>,
    /// The Helm release that has stamped it.
    pub(super) release: Option<Box<NamespacedName>>,
    pub(super) references: Box<[TieTarget]>,
    /// The cloud vendor's own.
    pub(super) is_system: bool,
    pub(super) details: Option<Box<KindDetails>>,
}

#[derive(Clone, Debug)]
pub(super) struct TieTarget {
    pub rule: &'static TieRule,
    /// If it is not the object's own.
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
}

#[derive(Clone, Debug)]
pub(super) enum KindDetails {
    Workload(Installation),
    EntryPoint {
        addresses: Vec<String>,
    },
    Volume(VolumeDetails),
    Attachment {
        volume: String,
    },
    /// A Node that takes any pod.
    OpenNode,
    ProtectedNamespace,
    Rbac(Rbac),
    /// The Services without which some requests fail, as namespaces and names.
    Calls(Vec<(String, String)>),
    Manager(ManagerState),
    ReleaseRecord(NamespacedName),
}

#[derive(Clone, Debug)]
pub(super) struct VolumeDetails {
    pub claim: Option<(String, Uid)>,
    pub driver: Option<String>,
    pub is_retained: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ManagerState {
    pub syncs: bool,
    pub restores: bool,
    pub other_cluster: Option<String>,
    pub wave: i64,
}

impl Profiles {
    pub fn traits(&self, fetched: &Fetched) -> Traits {
        Traits::of(
            fetched,
            self.get(&fetched.kind).cloned().unwrap_or_default(),
        )
    }
}

impl Traits {
    pub(super) fn of(fetched: &Fetched, profile: Arc<Profile>) -> Self {
        let metadata = &fetched.metadata;
        let rules = profile.references.iter();
        Self {
            release: stamped_release(metadata)
                .and_then(|(namespace, name)| release(namespace, name))
                .map(Box::new),
            references: rules.flat_map(|it| references(fetched, it)).collect(),
            is_system: catalog::all(|file| &file.vendor_labels)
                .any(|it| it.matches(&metadata.labels))
                || (metadata.namespace.as_ref())
                    .is_some_and(|it| catalog::has(|file| &file.vendor_namespaces, it)),
            details: details(fetched, &profile).map(Box::new),
            profile,
        }
    }
}

fn release(namespace: &str, name: &str) -> Option<NamespacedName> {
    Some(NamespacedName {
        namespace: namespace.parse().ok()?,
        name: name.parse().ok()?,
    })
}

fn references(fetched: &Fetched, rule: &'static TieRule) -> Vec<TieTarget> {
    let reference = |namespace: Option<&str>, name: &str| TieTarget {
        rule,
        namespace: namespace.filter(|it| !it.is_empty()).map(Box::from),
        name: name.into(),
    };
    let label = |key: &Option<String>| fetched.metadata.label(key.as_deref()?);
    let in_value = |it: &Value| {
        let name = it.as_str().or(it["name"].as_str())?;
        Some(match name.split_once('/') {
            Some((namespace, name)) => reference(Some(namespace), name),
            None => reference(it["namespace"].as_str(), name),
        })
    };
    let values = rule.at.iter().flat_map(|it| it.find(&fetched.body));
    let labelled = label(&rule.label).map(|it| reference(label(&rule.namespace), it));
    values.filter_map(in_value).chain(labelled).collect()
}

fn details(fetched: &Fetched, profile: &Profile) -> Option<KindDetails> {
    use Builtin::*;
    let (body, metadata) = (&fetched.body, &fetched.metadata);
    let is = |kinds: &[Builtin]| kinds.iter().any(|it| it.is(&fetched.kind));
    let owned = |(namespace, name): (&str, &str)| (namespace.to_owned(), name.to_owned());
    if let Some(kind) = profile.manager {
        let wave = kind.wave.as_ref().and_then(|it| metadata.annotation(it));
        Some(KindDetails::Manager(ManagerState {
            syncs: kind.syncs(body),
            restores: kind.restores(body),
            other_cluster: catalog::other_cluster(kind, body),
            wave: wave.and_then(|it| it.trim().parse().ok()).unwrap_or(0),
        }))
    } else if profile.is_entry_point
        || (is(&[Service]) && fetched.text("/spec/type") == Some("LoadBalancer"))
    {
        let texts = catalog::all(|file| &file.addresses).flat_map(|it| it.texts(body));
        let names = |text: &str| -> Vec<_> {
            let names = text.split(',').map(|it| it.trim().trim_end_matches('.'));
            names
                .filter(|it| !it.is_empty())
                .map(str::to_lowercase)
                .collect()
        };
        let addresses = texts.flat_map(|it| names(&it)).collect();
        Some(KindDetails::EntryPoint { addresses })
    } else if is(&[Deployment, StatefulSet, DaemonSet]) {
        Some(KindDetails::Workload(Installation::of_workload(body)))
    } else if is(&[PersistentVolume]) {
        let claim = fetched.text("/spec/claimRef/namespace");
        let claim = claim.zip(fetched.text("/spec/claimRef/uid"));
        Some(KindDetails::Volume(VolumeDetails {
            claim: claim.map(|(namespace, uid)| (namespace.into(), Uid(uid.into()))),
            driver: fetched.text("/spec/csi/driver").map(String::from),
            is_retained: fetched.text("/spec/persistentVolumeReclaimPolicy") != Some("Delete"),
        }))
    } else if is(&[VolumeAttachment]) {
        let volume = fetched.text("/spec/source/persistentVolumeName")?.into();
        Some(KindDetails::Attachment { volume })
    } else if is(&[Node]) {
        let mut taints = fetched.items("/spec/taints").iter();
        let is_open = fetched.condition("Ready").is_some()
            && body["spec"]["unschedulable"] != true
            && taints.all(|it| it["effect"] == "PreferNoSchedule");
        is_open.then_some(KindDetails::OpenNode)
    } else if is(&[Namespace]) {
        (fetched.is_marked_protected()).then_some(KindDetails::ProtectedNamespace)
    } else if fetched.kind.group == ClusterRole.kind().group {
        let mut rbac = Rbac::default();
        rbac.add(body, "");
        Some(KindDetails::Rbac(rbac))
    } else if is(&[ValidatingWebhookConfiguration, MutatingWebhookConfiguration]) {
        let strict = Webhook::all_in(fetched).filter(|it| it.fails_closed());
        let services = strict.filter_map(|it| service_of(&it.entry["clientConfig"]));
        Some(KindDetails::Calls(services.map(owned).collect()))
    } else if is(&[APIService]) {
        // Nothing that an uninstall does asks for metrics.
        let service =
            service_of(&body["spec"]).filter(|_| !metadata.name.ends_with("metrics.k8s.io"));
        Some(KindDetails::Calls(vec![owned(service?)]))
    } else if is(&[Secret, ConfigMap]) && metadata.label("owner") == Some("helm") {
        let name = release(metadata.namespace.as_deref()?, metadata.label("name")?)?;
        Some(KindDetails::ReleaseRecord(name))
    } else {
        None
    }
}
