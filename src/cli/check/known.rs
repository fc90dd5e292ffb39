//! What the check knows about providers. To teach it more, add a row.

/// The types whose destroy takes nodes away.
pub const POOL_TYPES: &[&str] = &[
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "azurerm_kubernetes_cluster_node_pool",
    "google_container_node_pool",
    "oci_containerengine_node_pool",
    "oci_containerengine_virtual_node_pool",
];

/// The resources and data sources that stand for a cluster.
pub const CLUSTER_TYPES: &[&str] = &[
    "aws_eks_cluster",
    "aws_eks_cluster_auth",
    "azurerm_kubernetes_cluster",
    "google_container_cluster",
    "oci_containerengine_cluster",
    "oci_containerengine_cluster_kube_config",
];

/// How the types that manage Kubernetes objects begin.
pub const OBJECT_PREFIXES: &[&str] = &["kubernetes_", "kubectl_", "kustomization_", "k8s_"];

/// How the types begin whose objects need no pod in order to go. Nodes often need them in order
/// to join, as with `aws-auth`, so it is no fault when they outlive the nodes.
pub const PASSIVE_PREFIXES: &[&str] = &[
    "kubernetes_annotations",
    "kubernetes_cluster_role",
    "kubernetes_config_map",
    "kubernetes_env",
    "kubernetes_labels",
    "kubernetes_priority_class",
    "kubernetes_role",
    "kubernetes_secret",
    "kubernetes_service_account",
    "kubernetes_storage_class",
];

/// What messages call a release of one of the catalog's `driver_charts`.
pub const STORAGE_DRIVER: &str = "a storage driver";

/// Words in the charts and service accounts of controllers that delete things in the cloud, each
/// with any recipe that gives them that work.
pub const CLOUD_CONTROLLERS: &[(&str, Option<&str>)] = &[
    ("ack", None),
    ("aws-load-balancer-controller", Some("load_balancers")),
    ("azure-service-operator", None),
    ("azureserviceoperator", None),
    ("cnrm", None),
    ("crossplane", Some("crossplane")),
    ("ebs-csi", Some("volumes")),
    ("efs-csi", Some("volumes")),
    ("external-dns", Some("load_balancers")),
    ("fsx-csi", Some("volumes")),
    ("ingress-azure", Some("load_balancers")),
    ("karpenter", Some("karpenter")),
];

/// Words that set another controller's service account apart from an application's.
pub const CONTROLLER_WORDS: &[&str] = &["controller", "operator", "csi"];

/// The data sources whose token expires within an hour.
pub const TOKEN_TYPES: &[&str] = &["aws_eks_cluster_auth", "google_client_config"];
