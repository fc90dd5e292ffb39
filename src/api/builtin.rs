//! The kinds that every cluster serves, known without asking one.

use std::sync::{Arc, LazyLock};

use super::kind::Kind;

macro_rules! builtin_kinds {
    ($($kind:ident $group:literal $plural:literal $short:literal $namespaced:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(dead_code, reason = "some are only looked up by name")]
        pub enum Builtin { $($kind),* }

        pub(super) static ALL: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| {
            vec![$(Arc::new(kind(stringify!($kind), $group, $plural, $short, $namespaced))),*]
        });
    };
}

builtin_kinds! {
    APIService "apiregistration.k8s.io" "apiservices" "" false;
    ClusterRole "rbac.authorization.k8s.io" "clusterroles" "" false;
    ClusterRoleBinding "rbac.authorization.k8s.io" "clusterrolebindings" "" false;
    ConfigMap "" "configmaps" "cm" true;
    CronJob "batch" "cronjobs" "cj" true;
    CustomResourceDefinition "apiextensions.k8s.io" "customresourcedefinitions" "crd crds" false;
    DaemonSet "apps" "daemonsets" "ds" true;
    Deployment "apps" "deployments" "deploy" true;
    EndpointSlice "discovery.k8s.io" "endpointslices" "" true;
    Event "" "events" "ev" true;
    Ingress "networking.k8s.io" "ingresses" "ing" true;
    Job "batch" "jobs" "" true;
    MutatingWebhookConfiguration "admissionregistration.k8s.io" "mutatingwebhookconfigurations" "" false;
    Namespace "" "namespaces" "ns" false;
    Node "" "nodes" "no" false;
    PersistentVolume "" "persistentvolumes" "pv" false;
    PersistentVolumeClaim "" "persistentvolumeclaims" "pvc" true;
    Pod "" "pods" "po" true;
    PodDisruptionBudget "policy" "poddisruptionbudgets" "pdb" true;
    PriorityClass "scheduling.k8s.io" "priorityclasses" "pc" false;
    ReplicaSet "apps" "replicasets" "rs" true;
    Secret "" "secrets" "" true;
    Service "" "services" "svc" true;
    ServiceAccount "" "serviceaccounts" "sa" true;
    StatefulSet "apps" "statefulsets" "sts" true;
    StorageClass "storage.k8s.io" "storageclasses" "sc" false;
    ValidatingAdmissionPolicy "admissionregistration.k8s.io" "validatingadmissionpolicies" "" false;
    ValidatingAdmissionPolicyBinding "admissionregistration.k8s.io" "validatingadmissionpolicybindings" "" false;
    ValidatingWebhookConfiguration "admissionregistration.k8s.io" "validatingwebhookconfigurations" "" false;
    VolumeAttachment "storage.k8s.io" "volumeattachments" "" false;
}

fn kind(kind: &str, group: &str, plural: &str, short_names: &str, namespaced: bool) -> Kind {
    Kind {
        group: group.into(),
        version: "v1".into(),
        other_versions: Vec::new(),
        kind: kind.into(),
        plural: plural.into(),
        aliases: short_names.split_whitespace().map(String::from).collect(),
        categories: Vec::new(),
        namespaced,
        stored: true,
    }
}

impl Builtin {
    pub fn kind(self) -> &'static Arc<Kind> {
        &ALL[self as usize]
    }

    pub fn is(self, kind: &Kind) -> bool {
        self.kind().is(kind)
    }
}

/// `Role`, `RoleBinding`, or the cluster-scoped twin of either.
pub fn rbac_kind(name: &str) -> Arc<Kind> {
    let (plural, namespaced) = (
        format!("{}s", name.to_lowercase()),
        !name.starts_with("Cluster"),
    );
    Arc::new(kind(
        name,
        "rbac.authorization.k8s.io",
        &plural,
        "",
        namespaced,
    ))
}

/// Whether Kubernetes itself serves this group. Other `k8s.io` groups, such as the Gateway API's,
/// come from CRDs.
pub fn is_builtin_group(group: &str) -> bool {
    const PREFIXES: [&str; 19] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "internal.apiserver",
        "lifecycle",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
        "storagemigration",
    ];
    !group.contains('.')
        || group
            .strip_suffix(".k8s.io")
            .is_some_and(|it| PREFIXES.contains(&it))
}
