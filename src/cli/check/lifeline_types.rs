//! The cloud resources that a teardown may need to the end. To teach the check more, add a row.
//!
//! Rows form chains through the names in their attributes: from a pool to its subnet's route table,
//! its route and its NAT gateway, or from a service account to its role and that role's policies.

use AttributeTest::{Has, Lacks, MayHave};
use ChainPlace::{Caller, Door, Link, Nodes, NodesIfNoPool, Workload};
use Lifeline::{Access, Controller, Egress};

/// What is lost with a resource.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lifeline {
    /// Terraform's own right to use the cluster.
    Access,
    /// A controller that the cloud installs, or any controller's rights in the cloud.
    Controller,
    /// The way from the nodes to the cloud's API.
    Egress,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChainPlace {
    /// Starts a chain: it says who runs Terraform.
    Caller,
    /// Starts a chain: it says where the nodes are, or whose rights they have.
    Nodes,
    /// The same, for a cluster whose own subnets may hold only its control plane.
    NodesIfNoPool,
    /// Is needed if `named_by` names a controller, and starts a chain.
    Workload,
    /// Is needed if a chain leads to a name in `named_by`.
    Link,
    /// A link that may be the caller's way in, unless another is known to be.
    Door,
}

/// An attribute, and words in lower case of which it may contain one.
pub enum AttributeTest {
    Has(&'static str, &'static [&'static str]),
    /// Also passes while the attribute is unknown.
    MayHave(&'static str, &'static [&'static str]),
    Lacks(&'static str, &'static [&'static str]),
}

pub struct LifelineType {
    /// A resource type, with at most one `*`.
    kind: &'static str,
    pub lifeline: Lifeline,
    pub place: ChainPlace,
    pub named_by: &'static [&'static str],
    pub leads_to: &'static [&'static str],
    /// A name that it leads to, though no attribute says so.
    pub implies: Option<&'static str>,
    pub tests: &'static [AttributeTest],
}

const fn row(
    kind: &'static str,
    lifeline: Lifeline,
    place: ChainPlace,
    named_by: &'static [&'static str],
    leads_to: &'static [&'static str],
) -> LifelineType {
    LifelineType {
        kind,
        lifeline,
        place,
        named_by,
        leads_to,
        implies: None,
        tests: &[],
    }
}

impl LifelineType {
    const fn when(mut self, tests: &'static [AttributeTest]) -> Self {
        self.tests = tests;
        self
    }

    const fn implying(mut self, name: &'static str) -> Self {
        self.implies = Some(name);
        self
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        let tested = self.tests.iter();
        let tested = tested.map(|(Has(path, _) | MayHave(path, _) | Lacks(path, _))| path);
        (self.named_by.iter().chain(self.leads_to).chain(tested)).copied()
    }
}

pub fn rows_for(kind: &str) -> impl Iterator<Item = &'static LifelineType> {
    TYPES
        .iter()
        .filter(move |row| match row.kind.split_once('*') {
            Some((start, end)) => kind.starts_with(start) && kind.ends_with(end),
            None => kind == row.kind,
        })
}

const POD_IDENTITY_AGENT: &str = "eks-pod-identity-agent";
const NODE_ENTRIES: &[&str] = &["ec2", "fargate", "hybrid"];
const EVERYWHERE: &[&str] = &["0.0.0.0/0"];
const TELEMETRY: &[&str] = &[
    "logging",
    "monitoring",
    "stackdriver",
    "cloudwatch",
    "amazonssm",
];
const GKE_WRITERS: &[&str] = &["roles/container.admin", "roles/container.developer"];
/// A preserved add-on keeps running after its destroy.
const UNINSTALLS: AttributeTest = Lacks("preserve", &["true"]);

#[rustfmt::skip]
pub const TYPES: &[LifelineType] = &[
    // AWS
    row("aws_caller_identity", Access, Caller, &[], &["arn"]),
    row("aws_eks_access_entry", Access, Door, &["principal_arn"], &[]).when(&[Lacks("type", NODE_ENTRIES)]),
    row("aws_eks_access_policy_association", Access, Door, &["principal_arn"], &[]).when(&[Lacks("policy_arn", &["viewpolicy", "nodepolicy"])]),
    row("kubernetes_config_map*", Access, Door, &[], &[]).when(&[Has("metadata.name", &["aws-auth"])]),

    row("aws_eks_cluster", Controller, Nodes, &[], &["role_arn", "compute_config.node_role_arn"]),
    row("aws_eks_node_group", Controller, Nodes, &[], &["node_role_arn"]),
    row("aws_eks_access_entry", Controller, Workload, &[], &["principal_arn"]).when(&[Has("type", NODE_ENTRIES)]),
    row("aws_eks_pod_identity_association", Controller, Workload, &["namespace", "service_account"], &["role_arn"]).implying(POD_IDENTITY_AGENT),
    row("aws_iam_role", Controller, Workload, &["assume_role_policy"], &["name", "assume_role_policy"]).when(&[MayHave("assume_role_policy", &["system:serviceaccount:"])]),
    row("aws_eks_addon", Controller, Workload, &["addon_name"], &[]).when(&[Has("addon_name", &["csi-driver", "external-dns"]), UNINSTALLS]),
    // Its associations go with it, preserved or not.
    row("aws_eks_addon", Controller, Workload, &["addon_name"], &["pod_identity_association.role_arn"]).when(&[Has("pod_identity_association.role_arn", &["arn:"])]).implying(POD_IDENTITY_AGENT),
    row("aws_eks_addon", Controller, Link, &["addon_name"], &[]).when(&[Has("addon_name", &[POD_IDENTITY_AGENT]), UNINSTALLS]),
    row("aws_iam_openid_connect_provider", Controller, Link, &["url"], &[]),
    row("aws_iam_role_policy", Controller, Link, &["role"], &[]),
    row("aws_iam_role_policy_attachment", Controller, Link, &["role"], &[]).when(&[Lacks("policy_arn", TELEMETRY)]),
    row("aws_iam_policy_attachment", Controller, Link, &["roles"], &[]).when(&[Lacks("policy_arn", TELEMETRY)]),

    row("aws_eks_cluster", Egress, NodesIfNoPool, &[], &["vpc_config.subnet_ids"]),
    row("aws_eks_node_group", Egress, Nodes, &[], &["subnet_ids"]),
    row("aws_eks_fargate_profile", Egress, Nodes, &[], &["subnet_ids"]),
    row("aws_autoscaling_group", Egress, Nodes, &[], &["vpc_zone_identifier"]),
    row("aws_route_table_association", Egress, Link, &["subnet_id"], &["route_table_id"]),
    row("aws_route_table", Egress, Link, &["id"], &["route.nat_gateway_id", "route.gateway_id"]).when(&[Has("route.cidr_block", EVERYWHERE)]),
    row("aws_route", Egress, Link, &["route_table_id"], &["nat_gateway_id", "gateway_id"]).when(&[MayHave("destination_cidr_block", EVERYWHERE)]),
    row("aws_route", Egress, Link, &["route_table_id"], &["gateway_id"]).when(&[Has("destination_ipv6_cidr_block", &["::/0"])]),
    row("aws_nat_gateway", Egress, Link, &["id"], &["subnet_id"]),
    row("aws_internet_gateway", Egress, Link, &["id"], &[]),
    row("aws_internet_gateway_attachment", Egress, Link, &["internet_gateway_id"], &[]),

    // Google Cloud. Many people have a role in the project, so only the caller's own counts.
    row("google_client_openid_userinfo", Access, Caller, &[], &["email"]),
    row("google_project_iam_member", Access, Link, &["member"], &[]).when(&[Has("role", GKE_WRITERS)]),
    row("google_project_iam_binding", Access, Link, &["members"], &[]).when(&[Has("role", GKE_WRITERS)]),

    row("google_container_cluster", Controller, Nodes, &[], &["node_config.service_account"]),
    row("google_container_node_pool", Controller, Nodes, &[], &["node_config.service_account"]),
    row("google_*_iam_member", Controller, Workload, &["member"], &["service_account_id"]).when(&[Has("member", &[".svc.id.goog"])]),
    row("google_*_iam_binding", Controller, Workload, &["members"], &["service_account_id"]).when(&[Has("members", &[".svc.id.goog"])]),
    row("google_*_iam_member", Controller, Link, &["member"], &[]).when(&[Lacks("role", TELEMETRY)]),
    row("google_*_iam_binding", Controller, Link, &["members"], &[]).when(&[Lacks("role", TELEMETRY)]),

    row("google_container_cluster", Egress, Nodes, &[], &["network"]),
    row("google_compute_router", Egress, Link, &["network"], &["name"]),
    row("google_compute_router_nat", Egress, Link, &["router"], &[]),
    row("google_compute_route", Egress, Link, &["network"], &[]).when(&[Has("dest_range", EVERYWHERE)]),

    // Azure
    row("azurerm_client_config", Access, Caller, &[], &["object_id"]),
    row("azurerm_role_assignment", Access, Door, &["principal_id"], &[]).when(&[Has("role_definition_name", &["kubernetes service rbac"]), Lacks("role_definition_name", &["reader"])]),

    row("azurerm_kubernetes_cluster", Controller, Nodes, &[], &["identity.principal_id", "identity.identity_ids", "kubelet_identity.object_id"]),
    row("azurerm_federated_identity_credential", Controller, Workload, &["subject"], &["parent_id", "user_assigned_identity_id"]).when(&[MayHave("subject", &["system:serviceaccount:"])]),
    row("azurerm_user_assigned_identity", Controller, Link, &["id"], &["principal_id"]),
    row("azurerm_role_assignment", Controller, Link, &["principal_id"], &[]).when(&[Lacks("role_definition_name", TELEMETRY)]),

    row("azurerm_kubernetes_cluster", Egress, Nodes, &[], &["default_node_pool.vnet_subnet_id"]),
    row("azurerm_kubernetes_cluster_node_pool", Egress, Nodes, &[], &["vnet_subnet_id"]),
    row("azurerm_subnet_nat_gateway_association", Egress, Link, &["subnet_id"], &["nat_gateway_id"]),
    row("azurerm_nat_gateway_public_ip*_association", Egress, Link, &["nat_gateway_id"], &[]),
    row("azurerm_subnet_route_table_association", Egress, Link, &["subnet_id"], &[]),
];
