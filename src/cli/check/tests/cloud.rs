//! Tables for what a destroy needs from the cloud, and for the Helm provider's token.

use serde_json::{Value, json};

use super::{Hints, Row, Stack, analysis, cleaner, findings, input, report, text};

const CLEANER: &str = "teardown_cluster.t";
const EKS: &str = "aws_eks_cluster.c";
const POOL: &str = "aws_eks_node_group.p";

/// What the clean-up of a cluster can lose, with `?` after each that is in doubt.
fn lost(nodes: &[Row], cloud: &[Row]) -> Vec<String> {
    let held: Vec<_> = nodes.iter().map(|row| row.0).collect();
    let clean_up = [(CLEANER, cleaner(json!({})), &held[..])];
    let report = report(&[nodes, cloud, &clean_up].concat());
    let of_it = report.findings.iter().filter(|it| it.address == CLEANER);
    let mut lost = Vec::new();
    for finding in of_it {
        let mark = if finding.doubt.is_some() { "?" } else { "" };
        lost.extend(finding.related.iter().map(|it| format!("{it}{mark}")));
    }
    lost.sort();
    lost
}

fn eks() -> Vec<Row<'static>> {
    let cluster = json!({"name": "c", "vpc_config": [{"subnet_ids": ["intra"]}]});
    let pool = json!({"cluster_name": "c", "subnet_ids": ["private"], "node_role_arn": "arn:aws:iam::1:role/nodes"});
    vec![
        (EKS, cluster, &["aws_vpc.v"]),
        (POOL, pool, &[EKS]),
        ("aws_vpc.v", json!({}), &[]),
    ]
}

fn pod_identity(account: &str) -> Value {
    json!({"cluster_name": "c", "namespace": "ns", "service_account": account, "role_arn": format!("arn:aws:iam::1:role/path/{account}")})
}

#[test]
#[rustfmt::skip]
fn only_the_callers_access_counts_once_the_caller_is_known() {
    let entry = |role: &str| json!({"cluster_name": "c", "type": "STANDARD", "principal_arn": format!("arn:aws:iam::1:role/sso/{role}")});
    let mut rows: Vec<Row> = vec![
        ("aws_eks_access_entry.ci", entry("CI"), &[EKS]),
        ("aws_eks_access_policy_association.ci", entry("CI"), &["aws_eks_access_entry.ci"]),
        ("aws_eks_access_entry.staff", entry("staff"), &[EKS]),
        ("aws_eks_access_entry.nodes", json!({"type": "EC2_LINUX"}), &[EKS]),
        ("aws_eks_access_entry.far", json!({"cluster_name": "other"}), &[]),
        ("kubernetes_config_map_v1_data.auth", json!({"metadata": [{"name": "aws-auth"}]}), &[POOL]),
        ("kubernetes_config_map_v1.plain", json!({"metadata": [{"name": "plain"}]}), &[POOL]),
    ];
    assert_eq!(lost(&eks(), &rows), ["aws_eks_access_entry.staff?", "aws_eks_access_policy_association.ci?", "kubernetes_config_map_v1_data.auth?"]);
    rows.push(("data.aws_caller_identity.me", json!({"arn": "arn:aws:sts::1:assumed-role/CI/run-7"}), &[]));
    assert_eq!(lost(&eks(), &rows), ["aws_eks_access_policy_association.ci"]);
}

#[test]
#[rustfmt::skip]
fn rights_count_for_controllers_and_not_for_applications() {
    let trust = |account: &str| json!({"name": account, "assume_role_policy": json!({
        "Federated": "arn:aws:iam::1:oidc-provider/oidc.eks.test/id/AB12",
        "oidc.eks.test/id/AB12:sub": format!("system:serviceaccount:ns:{account}"),
    }).to_string()});
    let agent = |preserve| json!({"addon_name": "eks-pod-identity-agent", "preserve": preserve});
    let (association, attachment, addon) = ("aws_eks_pod_identity_association.a", "aws_iam_role_policy_attachment.a", "aws_eks_addon.a");
    let (oidc, role) = ("aws_iam_openid_connect_provider.a", "aws_iam_role.a");
    let issuer = json!({"url": "oidc.eks.test/id/AB12"});
    let cases = [
        (vec![(association, pod_identity("karpenter")), (attachment, json!({"role": "karpenter"})), (addon, agent(false))], &[addon, association, attachment][..], ""),
        (vec![(association, pod_identity("karpenter")), (attachment, json!({"role": "lambda"})), (addon, agent(true))], &[association], ""),
        (vec![(association, pod_identity("slack-bot")), (attachment, json!({"role": "slack-bot"})), (addon, agent(false))], &[], ""),
        (vec![(association, pod_identity("our-operator"))], &[association], "?"),
        (vec![(role, trust("ebs-csi-controller-sa")), (oidc, issuer.clone()), (attachment, json!({"role": "ebs-csi-controller-sa"}))], &[oidc, role, attachment], ""),
        (vec![(role, trust("shop")), (oidc, issuer)], &[], ""),
        (vec![(attachment, json!({"role": "nodes"}))], &[attachment], "?"),
        (vec![(attachment, json!({"role": "nodes", "policy_arn": "policy/CloudWatchAgentServerPolicy"}))], &[], ""),
        (vec![(addon, json!({"addon_name": "aws-ebs-csi-driver"}))], &[addon], ""),
        (vec![("module.karpenter.aws_iam_role_policy.a", json!({})), (attachment, json!({}))], &["module.karpenter.aws_iam_role_policy.a"], "?"),
        (vec![(association, json!({"service_account": {"role": [[1]]}, "role_arn": [null]}))], &[], ""),
    ];
    for (cloud, expected, mark) in cases {
        let rows: Vec<Row> = cloud.iter().map(|(address, values)| (*address, values.clone(), &[][..])).collect();
        let expected = Vec::from_iter(expected.iter().map(|it| format!("{it}{mark}")));
        assert_eq!(lost(&eks(), &rows), expected, "{cloud:?}");
    }
}

#[test]
#[rustfmt::skip]
fn the_way_out_runs_from_the_nodes_subnets_to_the_internet() {
    let link = |subnet, table| json!({"subnet_id": subnet, "route_table_id": table});
    let route = |table, to, key: &str, via| json!({"route_table_id": table, "destination_cidr_block": to, key: via});
    let mut rows: Vec<Row> = vec![
        ("aws_route_table_association.private", link("private", "rtb-1"), &[]),
        ("aws_route_table_association.public", link("public", "rtb-2"), &[]),
        ("aws_route_table_association.database", link("database", "rtb-1"), &[]),
        ("aws_route_table_association.intra", link("intra", "rtb-3"), &[]),
        ("aws_route.nat", route("rtb-1", "0.0.0.0/0", "nat_gateway_id", "nat-1"), &["aws_nat_gateway.n"]),
        ("aws_route.peer", route("rtb-1", "10.1.0.0/16", "gateway_id", ""), &[]),
        ("aws_route.internet", route("rtb-2", "0.0.0.0/0", "gateway_id", "igw-1"), &[]),
        ("aws_nat_gateway.n", json!({"id": "nat-1", "subnet_id": "public"}), &[]),
        ("aws_nat_gateway.other", json!({"id": "nat-2", "subnet_id": "far"}), &[]),
        ("aws_internet_gateway.i", json!({"id": "igw-1"}), &[]),
    ];
    let way = ["aws_internet_gateway.i", "aws_route.internet", "aws_route.nat", "aws_route_table_association.private", "aws_route_table_association.public"];
    assert_eq!(lost(&eks(), &rows), way.map(|it| format!("{it}?")));
    let identity = "aws_eks_pod_identity_association.a";
    rows.push((identity, pod_identity("karpenter"), &[EKS]));
    assert_eq!(lost(&eks(), &rows), [&[identity], &way[..]].concat());

    let unapplied: [Row; 2] = [("aws_route.ours", json!({}), &["aws_vpc.v"]), ("aws_route.theirs", json!({}), &["aws_vpc.w"])];
    assert_eq!(lost(&eks(), &unapplied), ["aws_route.ours?"]);
}

#[test]
#[rustfmt::skip]
fn google_and_azure_have_the_same_chains() {
    let gke: [Row; 1] = [("google_container_cluster.c", json!({"network": "projects/p/global/networks/n"}), &[])];
    let rows: [Row; 7] = [
        ("google_compute_router.r", json!({"name": "r", "network": "https://compute.test/networks/n"}), &[]),
        ("google_compute_router_nat.ours", json!({"router": "r"}), &["google_compute_router.r"]),
        ("google_compute_router_nat.theirs", json!({"router": "s"}), &[]),
        ("google_service_account_iam_member.w", json!({"member": "serviceAccount:p.svc.id.goog[cnrm-system/cnrm-controller-manager]", "service_account_id": "projects/p/serviceAccounts/k@p.test"}), &[]),
        ("google_project_iam_member.k", json!({"member": "serviceAccount:k@p.test", "role": "roles/editor"}), &[]),
        ("google_project_iam_member.logs", json!({"member": "serviceAccount:k@p.test", "role": "roles/logging.logWriter"}), &[]),
        ("google_project_iam_member.staff", json!({"member": "group:staff@p.test", "role": "roles/container.admin"}), &[]),
    ];
    assert_eq!(lost(&gke, &rows), ["google_compute_router_nat.ours", "google_project_iam_member.k", "google_service_account_iam_member.w"]);

    let aks: [Row; 1] = [("azurerm_kubernetes_cluster.c", json!({"identity": [{"principal_id": "own"}], "default_node_pool": [{"vnet_subnet_id": "/subscriptions/s/a/nodes"}]}), &[])];
    let rows: [Row; 10] = [
        ("data.azurerm_client_config.me", json!({"object_id": "me"}), &[]),
        ("azurerm_role_assignment.admin", json!({"principal_id": "me", "role_definition_name": "Azure Kubernetes Service RBAC Cluster Admin"}), &[]),
        ("azurerm_role_assignment.vault", json!({"principal_id": "me", "role_definition_name": "Key Vault Administrator"}), &[]),
        ("azurerm_role_assignment.network", json!({"principal_id": "own"}), &[]),
        ("azurerm_user_assigned_identity.dns", json!({"id": "/subscriptions/s/resourceGroups/dns", "principal_id": "dns"}), &[]),
        ("azurerm_federated_identity_credential.dns", json!({"subject": "system:serviceaccount:ns:external-dns", "parent_id": "/subscriptions/s/resourcegroups/dns"}), &["azurerm_user_assigned_identity.dns"]),
        ("azurerm_role_assignment.dns", json!({"principal_id": "dns"}), &[]),
        ("azurerm_subnet_nat_gateway_association.ours", json!({"subnet_id": "/subscriptions/s/a/nodes", "nat_gateway_id": "n"}), &[]),
        ("azurerm_subnet_nat_gateway_association.theirs", json!({"subnet_id": "/subscriptions/s/b/nodes"}), &[]),
        ("azurerm_nat_gateway_public_ip_association.ip", json!({"nat_gateway_id": "n"}), &[]),
    ];
    assert_eq!(lost(&aks, &rows), [
        "azurerm_federated_identity_credential.dns", "azurerm_nat_gateway_public_ip_association.ip", "azurerm_role_assignment.admin",
        "azurerm_role_assignment.dns", "azurerm_role_assignment.network?", "azurerm_subnet_nat_gateway_association.ours",
    ]);
}

#[test]
#[rustfmt::skip]
fn a_controllers_rights_are_needed_by_whatever_gives_it_work() {
    let (identity, release) = ("aws_eks_pod_identity_association.a", "helm_release.r");
    let (guard, anchor) = ("teardown_helm_wait_guard.g", "teardown_anchor.a");
    let recipe = |name| json!({"step": [{"recipe": name}]});
    let cases: [(&str, &[Row], Option<&str>); 7] = [
        ("karpenter", &[], Some(release)),
        ("shop", &[], None),
        ("karpenter", &[(guard, json!({}), &[release, identity])], None),
        ("karpenter", &[(CLEANER, cleaner(json!({})), &[release, identity])], None),
        ("karpenter", &[(CLEANER, cleaner(json!({})), &[release])], Some(CLEANER)),
        ("shop", &[(anchor, recipe("karpenter"), &[POOL])], Some(anchor)),
        ("shop", &[(anchor, recipe("kueue"), &[POOL])], None),
    ];
    for (chart, ours, expected) in cases {
        let rest: [Row; 2] = [(identity, pod_identity("karpenter"), &[EKS]), (release, json!({"chart": chart}), &[POOL])];
        let mut found = findings(&[&eks(), &rest[..], ours].concat());
        found.retain(|it| it.contains("cut off"));
        assert_eq!(found, Vec::from_iter(expected.map(|it| format!("cut off {it} {identity}"))), "{chart} {ours:?}");
    }
}

#[test]
#[rustfmt::skip]
fn each_cluster_has_its_own_access_and_no_edit_closes_a_cycle() {
    let (a, b) = ("aws_eks_cluster.a", "aws_eks_cluster.b");
    let report = report(&[
        (a, json!({"name": "a"}), &[]),
        (b, json!({"name": "b"}), &[]),
        ("helm_release.r", json!({}), &[a]),
        ("aws_eks_access_entry.a", json!({}), &[a, "helm_release.r"]),
        ("aws_eks_access_entry.b", json!({}), &[b]),
    ]);
    let [finding] = &report.findings[..] else { panic!("{}", text::render(&report)) };
    assert_eq!(finding.related, ["aws_eks_access_entry.a"]);
    assert!(finding.edits.is_empty() && finding.advice.is_some());
}

#[test]
#[rustfmt::skip]
fn a_suggested_clean_up_holds_what_it_will_need() {
    let rest: [Row; 2] = [
        ("module.ebs.aws_eks_pod_identity_association.a", pod_identity("ebs-csi-controller-sa"), &[EKS]),
        ("helm_release.r", json!({"chart": "keda"}), &[POOL]),
    ];
    let text = text::render(&report(&[&eks(), &rest[..]].concat()));
    assert!(text.contains("depends_on = [helm_release.r, module.ebs]"), "{text}");
}

#[test]
#[rustfmt::skip]
fn a_static_token_is_found_in_either_helm_provider_and_never_shown() {
    let source = "data.google_client_config.me";
    let refers = |to: &str| json!({"references": [to]});
    let token = refers(&format!("{source}.access_token"));
    let (certain, maybe) = (Some("static token"), Some("maybe static token"));
    let resources = json!([
        {"address": source, "values": {"access_token": "hunter2"}},
        {"address": "helm_release.a", "depends_on": [source]},
        {"address": "helm_release.b", "depends_on": [source]},
    ]);
    let values = json!({"root_module": {"resources": resources}});
    let declared = [(source, "google"), ("helm_release.a", "helm"), ("helm_release.b", "helm")]
        .map(|(address, provider)| json!({"address": address, "provider_config_key": provider}));
    let plan = |kubernetes: Value| json!({
        "format_version": "1.2", "planned_values": values, "configuration": {
            "provider_config": {"helm": {"name": "helm", "expressions": {"kubernetes": kubernetes}}},
            "root_module": {"resources": declared},
        },
    });
    for (document, expected) in [
        (plan(token.clone()), certain),
        (plan(json!([{"token": token}])), certain),
        (plan(refers("ephemeral.aws_eks_cluster_auth.c.token")), certain),
        (plan(json!([{"token": {"constant_value": "hunter2"}}])), maybe),
        (plan(refers("var.cluster_token")), maybe),
        (plan(refers("local.connection")), maybe),
        (plan(refers("var.host")), None),
        (plan(json!([{"exec": [{"env": refers("local.token")}]}])), None),
        (json!({"format_version": "1.0", "values": values}), maybe),
    ] {
        let hints = Hints::default();
        let stack = Stack::load(input::read(document.to_string().as_bytes()).unwrap(), &hints).unwrap();
        let report = analysis::analyse(&stack, &hints).unwrap();
        let labels = Vec::from_iter(report.findings.iter().map(|it| it.label()));
        assert_eq!(labels, Vec::from_iter(expected), "{document}");
        assert!(!serde_json::to_string(&report).unwrap().contains("hunter2"));
    }
}
