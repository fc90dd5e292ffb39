//! What is noted of each object while its body is at hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::DISARMED_ANNOTATION;
use super::dns::DnsSync;
use super::profile::{Profile, Profiles};
use super::stakes::Stakes;
use crate::api::{Builtin, FieldPath, LabelSelector, NamespacedName};
use crate::catalog::{self, DeletionProtection, TieRule};
use crate::helm::inventory::stamped_release;
use crate::model::sync_options;
use crate::model::{
    Fetched, Installation, Owner, Rbac, TerraformResource, Uid, Webhook, declared, service_of,
};

#[derive(Clone, Debug)]
pub struct Traits {
    pub(super) profile: Arc<Profile>,
    /// The Helm release that has stamped it.
    pub(super) release: Option<Box<NamespacedName>>,
    pub(super) references: Box<[TieTarget]>,
    /// The cloud vendor's own.
    pub(super) is_system: bool,
    pub(super) stakes: Stakes,
    pub(super) made_by: Option<TerraformResource>,
    /// A setting makes its controller let it go without cleaning up.
    pub(super) orphans: bool,
    pub(super) is_disarmed: bool,
    /// Its own sync options say that its deletion must be confirmed.
    pub(super) asks_for_approval: bool,
    pub(super) refusal: Option<&'static DeletionProtection>,
    /// The claims that its templates mount, and the prefixes of those that it would make.
    pub(super) claims: Box<[String]>,
    pub(super) dns_names: Box<[String]>,
    /// A Service's cluster IP, or the host that serves a volume.
    pub(super) host: Option<Box<str>>,
    /// A Service's.
    pub(super) selector: Option<Box<LabelSelector>>,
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
    Workload(Installation, Option<DnsSync>),
    /// The labels of a pod that a drain would evict.
    Evictable(BTreeMap<String, String>),
    /// With no selector, it guards every pod of its namespace.
    Budget(Option<LabelSelector>),
    EntryPoint {
        addresses: Vec<String>,
    },
    Volume(VolumeDetails),
    Attachment {
        volume: String,
    },
    Node {
        takes_any_pod: bool,
        provider_id: Option<String>,
    },
    ProtectedNamespace,
    Rbac(Rbac),
    Calls(Vec<Call>),
    Manager(ManagerState),
    ReleaseRecord(NamespacedName),
}

/// A Service without which some requests fail.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub namespace: String,
    pub service: String,
    /// A webhook's `rules`. Null for an APIService.
    pub rules: Value,
}

#[derive(Clone, Debug)]
pub(super) struct VolumeDetails {
    pub claim: Option<(String, Uid)>,
    pub driver: Option<String>,
    pub handle: Option<String>,
    /// It is a folder or a disk of one node.
    pub is_local: bool,
    pub is_retained: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ManagerState {
    pub syncs: bool,
    pub restores: bool,
    pub wave: i64,
    pub labels: BTreeMap<String, String>,
    /// For a set that deletes in reverse: which members each step has, the first step first.
    pub steps: Vec<LabelSelector>,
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
        let (body, metadata) = (&fetched.body, &fetched.metadata);
        let rules = profile.references.iter();
        let rules = rules.filter(|it| it.fields.as_ref().is_none_or(|it| it.matches(body)));
        let finalizers = metadata.finalizers.iter();
        let dns_names = host_names(|file| &file.dns_names, body);
        Self {
            release: stamped_release(metadata)
                .and_then(|(namespace, name)| release(namespace, name))
                .map(Box::new),
            references: rules.flat_map(|it| references(fetched, it)).collect(),
            is_system: catalog::all(|file| &file.vendor_labels)
                .any(|it| it.matches(&metadata.labels))
                || (metadata.namespace.as_ref())
                    .is_some_and(|it| catalog::has(|file| &file.vendor_namespaces, it)),
            stakes: Stakes::of(fetched, &profile),
            made_by: TerraformResource::that_made(metadata),
            orphans: (finalizers.flat_map(|it| catalog::orphaning(it)))
                .any(|it| it.applies_to(body)),
            is_disarmed: metadata.annotation(DISARMED_ANNOTATION).is_some(),
            asks_for_approval: sync_options(metadata).any(|it| it == "Delete=confirm"),
            refusal: (profile.refusals.iter().copied()).find(|it| it.applies_to(body)),
            claims: declared_claims(fetched),
            details: details(fetched, &profile, &dns_names).map(Box::new),
            dns_names: dns_names.into(),
            host: host(fetched).map(Box::from),
            selector: (Builtin::Service.is(&fetched.kind))
                .then(|| {
                    LabelSelector::from_structured(
                        &json!({"matchLabels": body["spec"]["selector"]}),
                    )
                })
                .flatten()
                .map(Box::new),
            profile,
        }
    }
}

fn declared_claims(fetched: &Fetched) -> Box<[String]> {
    if Builtin::Pod.is(&fetched.kind) {
        return Box::default();
    }
    let mounted = declared::mounted_claims(&fetched.body["spec"]).into_iter();
    (mounted.map(String::from))
        .chain(declared::claim_prefixes(&fetched.body))
        .collect()
}

fn host(fetched: &Fetched) -> Option<&str> {
    const OF_A_VOLUME: [&str; 4] = [
        "/spec/nfs/server",
        "/spec/iscsi/targetPortal",
        "/spec/csi/volumeAttributes/server",
        "/spec/csi/volumeAttributes/source",
    ];
    if Builtin::Service.is(&fetched.kind) {
        return fetched.text("/spec/clusterIP");
    }
    let mut paths = OF_A_VOLUME
        .iter()
        .filter(|_| Builtin::PersistentVolume.is(&fetched.kind));
    let server = paths.find_map(|it| fetched.text(it))?;
    server.trim_start_matches('/').split(['/', ':']).next()
}

fn host_names(paths: catalog::Section<FieldPath>, body: &Value) -> Vec<String> {
    let texts: Vec<_> = catalog::all(paths).flat_map(|it| it.texts(body)).collect();
    let names = texts.iter().flat_map(|it| it.split(','));
    let names = names.map(|it| it.trim().trim_end_matches('.').to_lowercase());
    names.filter(|it| !it.is_empty()).collect()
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
    let mut found: Vec<_> = values.filter_map(in_value).chain(labelled).collect();
    // A target that is not named is not found either.
    let default = rule
        .default
        .as_deref()
        .or(rule.else_reaches_outside.then_some(""));
    if found.is_empty() {
        found.extend(default.map(|it| reference(None, it)));
    }
    found
}

fn details(fetched: &Fetched, profile: &Profile, dns_names: &[String]) -> Option<KindDetails> {
    use Builtin::*;
    let (body, metadata) = (&fetched.body, &fetched.metadata);
    let is = |kinds: &[Builtin]| kinds.iter().any(|it| it.is(&fetched.kind));
    let call = |client: &Value, rules: &Value| {
        let (namespace, service) = service_of(client)?;
        Some(Call {
            namespace: namespace.into(),
            service: service.into(),
            rules: rules.clone(),
        })
    };
    if let Some(kind) = profile.manager {
        let wave = kind.wave.as_ref().and_then(|it| metadata.annotation(it));
        let has_a_sync_to_stop = kind.in_flight(body).is_some_and(|it| it.stop.is_some());
        let reverse = kind.reverse.iter().filter(|it| it.fields.matches(body));
        let steps = reverse.flat_map(|it| it.steps.find(body));
        Some(KindDetails::Manager(ManagerState {
            syncs: kind.syncs(body) || has_a_sync_to_stop,
            restores: kind.restores(body) || has_a_sync_to_stop,
            labels: metadata.labels.clone(),
            steps: steps.filter_map(LabelSelector::from_structured).collect(),
            wave: wave.and_then(|it| it.trim().parse().ok()).unwrap_or(0),
        }))
    } else if profile.is_entry_point
        || (is(&[Service]) && fetched.text("/spec/type") == Some("LoadBalancer"))
    {
        let mut addresses = host_names(|file| &file.addresses, body);
        addresses.extend_from_slice(dns_names);
        Some(KindDetails::EntryPoint { addresses })
    } else if is(&[Deployment, StatefulSet, DaemonSet]) {
        Some(KindDetails::Workload(
            Installation::of_workload(body),
            DnsSync::of(body),
        ))
    } else if is(&[Pod]) {
        let is_of_its_node = |it: &Owner| matches!(&*it.kind, "DaemonSet" | "Node");
        (fetched.text("/spec/nodeName").is_some()
            && !matches!(fetched.text("/status/phase"), Some("Succeeded" | "Failed"))
            && !metadata.owner_references.iter().any(is_of_its_node))
        .then(|| KindDetails::Evictable(metadata.labels.clone()))
    } else if is(&[PodDisruptionBudget]) {
        let selector = body["spec"].get("selector")?;
        Some(KindDetails::Budget(LabelSelector::from_structured(
            selector,
        )))
    } else if is(&[PersistentVolume]) {
        let claim = fetched.text("/spec/claimRef/namespace");
        let claim = claim.zip(fetched.text("/spec/claimRef/uid"));
        Some(KindDetails::Volume(VolumeDetails {
            claim: claim.map(|(namespace, uid)| (namespace.into(), Uid(uid.into()))),
            driver: fetched.text("/spec/csi/driver").map(String::from),
            handle: (fetched.text("/spec/csi/volumeHandle"))
                .or(fetched.text("/spec/azureDisk/diskURI"))
                .map(String::from),
            is_local: ["local", "hostPath"]
                .iter()
                .any(|it| body["spec"][it].is_object()),
            is_retained: fetched.text("/spec/persistentVolumeReclaimPolicy") != Some("Delete"),
        }))
    } else if is(&[VolumeAttachment]) {
        let volume = fetched.text("/spec/source/persistentVolumeName")?.into();
        Some(KindDetails::Attachment { volume })
    } else if is(&[Node]) {
        let mut taints = fetched.items("/spec/taints").iter();
        let takes_any_pod = fetched.condition("Ready").is_some()
            && body["spec"]["unschedulable"] != true
            && taints.all(|it| it["effect"] == "PreferNoSchedule");
        let provider_id = fetched.text("/spec/providerID").map(String::from);
        Some(KindDetails::Node {
            takes_any_pod,
            provider_id,
        })
    } else if is(&[Namespace]) {
        (fetched.is_marked_protected()).then_some(KindDetails::ProtectedNamespace)
    } else if fetched.kind.group == ClusterRole.kind().group {
        let mut rbac = Rbac::default();
        rbac.add(body, "");
        Some(KindDetails::Rbac(rbac))
    } else if is(&[ValidatingWebhookConfiguration, MutatingWebhookConfiguration]) {
        let strict = Webhook::all_in(fetched).filter(|it| it.fails_closed());
        let calls = strict.filter_map(|it| call(&it.entry["clientConfig"], &it.entry["rules"]));
        Some(KindDetails::Calls(calls.collect()))
    } else if is(&[APIService]) {
        Some(KindDetails::Calls(vec![call(&body["spec"], &Value::Null)?]))
    } else if is(&[Secret, ConfigMap]) && metadata.label("owner") == Some("helm") {
        let name = release(metadata.namespace.as_deref()?, metadata.label("name")?)?;
        Some(KindDetails::ReleaseRecord(name))
    } else {
        None
    }
}
