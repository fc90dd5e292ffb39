//! Tables for the attributes that only cloud providers write, and a property of the fixes.

mod cloud;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::fix::Fixer;
use super::report::CheckReport;
use super::stack::{Hints, Stack, StackRole};
use super::{analysis, input, text};

/// An instance's address, its attributes, and the blocks that it depends on.
type Row<'a> = (&'a str, Value, &'a [&'a str]);

fn load(resources: Vec<Value>) -> Stack {
    let state =
        json!({"format_version": "1.0", "values": {"root_module": {"resources": resources}}});
    Stack::load(
        input::read(state.to_string().as_bytes()).unwrap(),
        &Hints::default(),
    )
    .unwrap()
}

fn report(rows: &[Row]) -> CheckReport {
    let row = |(address, values, needs): &Row| json!({"address": address, "values": values, "depends_on": needs});
    analysis::analyse(&load(rows.iter().map(row).collect()), &Hints::default()).unwrap()
}

fn findings(rows: &[Row]) -> Vec<String> {
    let report = report(rows);
    let lines = report
        .findings
        .iter()
        .map(|it| [it.label(), it.address.clone(), it.related.join(" ")]);
    lines
        .map(|words| words.join(" ").trim().to_owned())
        .collect()
}

fn races(rows: &[Row]) -> Vec<String> {
    let mut found = findings(rows);
    found.retain(|it| it.contains("race "));
    found
}

#[test]
fn a_data_source_leads_to_the_pools_that_name_its_cluster() {
    let (gke, aks) = (
        "projects/p/locations/l/clusters/",
        "/subscriptions/s/managedClusters/",
    );
    for (source, names_it, pool, points_to_it, prefix) in [
        (
            "google_container_cluster",
            "name",
            "google_container_node_pool",
            "cluster",
            gke,
        ),
        (
            "aws_eks_cluster_auth",
            "name",
            "aws_eks_node_group",
            "cluster_name",
            "",
        ),
        (
            "aws_eks_cluster",
            "name",
            "aws_eks_fargate_profile",
            "cluster_name",
            "",
        ),
        (
            "azurerm_kubernetes_cluster",
            "name",
            "azurerm_kubernetes_cluster_node_pool",
            "kubernetes_cluster_id",
            aks,
        ),
        (
            "oci_containerengine_cluster_kube_config",
            "cluster_id",
            "oci_containerengine_virtual_node_pool",
            "cluster_id",
            "",
        ),
    ] {
        let (ours, elsewhere) = (format!("data.{source}.a"), format!("data.{source}.c"));
        let found = races(&[
            (&ours, json!({names_it: "a"}), &[]),
            (&elsewhere, json!({names_it: "c"}), &[]),
            (
                &format!("{pool}.a"),
                json!({points_to_it: format!("{prefix}a")}),
                &[],
            ),
            (
                &format!("{pool}.b"),
                json!({points_to_it: format!("{prefix}b")}),
                &[],
            ),
            ("helm_release.ours", json!({}), &[&ours]),
            ("helm_release.elsewhere", json!({}), &[&elsewhere]),
        ]);
        assert_eq!(found, [format!("race helm_release.ours {pool}.a")]);
    }
}

#[test]
fn clusters_of_one_name_are_told_apart_by_their_edges() {
    let found = races(&[
        ("aws_eks_cluster.east", json!({"name": "prod"}), &[]),
        ("aws_eks_cluster.west", json!({"name": "prod"}), &[]),
        (
            "data.aws_eks_cluster_auth.west",
            json!({"name": "prod"}),
            &[],
        ),
        (
            "aws_eks_node_group.east",
            json!({"cluster_name": "prod"}),
            &["aws_eks_cluster.east"],
        ),
        (
            "aws_eks_node_group.west",
            json!({"cluster_name": "prod"}),
            &["aws_eks_cluster.west"],
        ),
        (
            "helm_release.a",
            json!({}),
            &["aws_eks_cluster.west", "data.aws_eks_cluster_auth.west"],
        ),
        ("helm_release.b", json!({}), &[]),
    ]);
    assert_eq!(
        found,
        [
            "race helm_release.a aws_eks_node_group.west",
            "maybe race helm_release.b aws_eks_node_group.east aws_eks_node_group.west",
        ]
    );
}

#[test]
fn one_block_of_several_clusters_is_doubted_unless_the_pool_serves_them_all() {
    let cluster = &["aws_eks_cluster.c"][..];
    let found = findings(&[
        ("aws_eks_cluster.c[0]", json!({"name": "a"}), &[]),
        ("aws_eks_cluster.c[1]", json!({"name": "b"}), &[]),
        (
            "aws_eks_node_group.all[0]",
            json!({"cluster_name": "a"}),
            cluster,
        ),
        (
            "aws_eks_node_group.all[1]",
            json!({"cluster_name": "b"}),
            cluster,
        ),
        (
            "aws_eks_node_group.one[0]",
            json!({"cluster_name": "a"}),
            cluster,
        ),
        (
            "aws_eks_node_group.one[1]",
            json!({"cluster_name": "a"}),
            cluster,
        ),
        ("helm_release.r", json!({}), cluster),
    ]);
    let expected = [
        "race helm_release.r aws_eks_node_group.all",
        "maybe race helm_release.r aws_eks_node_group.one",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_cluster_with_no_separate_pool_holds_its_own_nodes() {
    let found = findings(&[
        ("azurerm_kubernetes_cluster.c", json!({"name": "c"}), &[]),
        ("kubectl_manifest.m", json!({}), &[]),
    ]);
    assert_eq!(
        found,
        ["race kubectl_manifest.m azurerm_kubernetes_cluster.c"]
    );
}

#[test]
fn a_controller_is_known_however_its_chart_is_named() {
    for (values, known) in [
        (
            json!({"chart": "oci://registry.test/charts/kueue:0.9.0"}),
            true,
        ),
        (
            json!({"chart": "https://charts.test/cert-manager-v1.15.0.tgz"}),
            true,
        ),
        (json!({"chart": "..\\charts\\flux2\\"}), true),
        (
            json!({"chart": "./vendored", "metadata": [{"chart": "keda"}]}),
            true,
        ),
        (
            json!({"chart": "./vendored", "metadata": {"chart": "keda"}}),
            true,
        ),
        (json!({"chart": "./wrapper", "name": "karpenter"}), true),
        (
            json!({"chart": "karpenter-crd", "name": "kueue-config"}),
            false,
        ),
        (
            json!({"chart": 7, "name": [], "metadata": "keda", "step": {}}),
            false,
        ),
    ] {
        let found = findings(&[("helm_release.r", values.clone(), &[])]);
        assert_eq!(found == ["no guard helm_release.r"], known, "{values}");
    }
}

#[test]
fn what_several_findings_share_is_printed_once() {
    let release = |name: &str| json!({"name": name, "namespace": "ns"});
    let guard = |name: &str| json!({"release": name, "namespace": "ns"});
    let report = report(&[
        ("helm_release.a[0]", release("keda"), &[]),
        ("helm_release.a[1]", release("karpenter"), &[]),
        ("helm_release.b[0]", release("one"), &[]),
        ("helm_release.b[1]", release("two"), &[]),
        (
            "teardown_helm_wait_guard.b",
            guard("one"),
            &["helm_release.b"],
        ),
    ]);
    let text = Vec::from_iter(text::render(&report).split_whitespace()).join(" ");
    for (words, times) in [
        ("no guard:", 2),
        ("Nothing drains", 1),
        ("KEDA and Karpenter", 1),
        ("count or for_each", 1),
        ("The advice for helm_release.a holds here too", 1),
    ] {
        assert_eq!(text.matches(words).count(), times, "{words}: {text}");
    }
    assert!(report.findings.iter().all(|it| it.advice.is_some()));
}

/// The attributes of a `teardown_cluster` that has `arguments`.
fn cleaner(arguments: Value) -> Value {
    let mut values = json!({"data": "keep", "namespaces": null, "except_namespaces": null});
    for (name, value) in arguments.as_object().unwrap() {
        values[name] = value.clone();
    }
    values
}

#[test]
fn a_cluster_teardown_stands_in_for_a_guard_as_far_as_it_deletes() {
    let cluster = "aws_eks_cluster.c";
    let unguarded = Some("no guard helm_release.r");
    let spared = Some("maybe no guard helm_release.r teardown_cluster.t");
    for (chart, arguments, expected) in [
        ("kueue", json!({}), None),
        ("keda", json!({}), None),
        ("karpenter", json!({}), None),
        ("aws-load-balancer-controller", json!({}), None),
        ("cert-manager", json!({}), None),
        ("argo-cd", json!({}), None),
        ("flux2", json!({"except_namespaces": []}), None),
        ("kueue", json!({"enabled": false}), unguarded),
        ("kueue", json!({"namespaces": ["a"]}), unguarded),
        ("kueue", json!({"except_namespaces": ["a"]}), unguarded),
        ("rook-ceph", json!({}), spared),
        ("rook-ceph", json!({"also_delete": ["*"]}), spared),
        ("rook-ceph", json!({"data": "delete"}), None),
        ("crossplane", json!({"data": "delete"}), spared),
        ("crossplane", json!({"also_delete": ["*.other.io"]}), spared),
        ("crossplane", json!({"also_delete": ["*"]}), None),
        ("external-secrets", json!({}), spared),
        (
            "external-secrets",
            json!({"also_delete": ["PushSecret.external-secrets.io"]}),
            None,
        ),
    ] {
        let found = findings(&[
            (cluster, json!({}), &[]),
            ("helm_release.r", json!({"chart": chart}), &[cluster]),
            (
                "teardown_cluster.t",
                cleaner(arguments.clone()),
                &["helm_release.r"],
            ),
        ]);
        assert_eq!(found, Vec::from_iter(expected), "{chart} {arguments}");
    }
}

#[test]
fn a_cluster_teardown_guards_nothing_in_another_cluster() {
    let (a, b) = ("aws_eks_cluster.a", "aws_eks_cluster.b");
    let found = findings(&[
        (a, json!({"name": "a"}), &[]),
        (b, json!({"name": "b"}), &[]),
        ("helm_release.ours", json!({"chart": "keda"}), &[a]),
        ("helm_release.theirs", json!({"chart": "keda"}), &[b]),
        ("teardown_cluster.t", cleaner(json!({})), &[a]),
    ]);
    let expected = [
        "misplaced teardown_cluster.t helm_release.ours",
        "no guard helm_release.theirs",
    ];
    assert_eq!(found, expected);
}

#[test]
fn only_the_owner_may_clean_every_namespace_and_not_as_part_of_a_module() {
    let (root, nested) = ("teardown_cluster.t", "module.m.teardown_cluster.t");
    let (owned, read, other) = (
        "aws_eks_cluster.c",
        "data.aws_eks_cluster.d",
        "kind_cluster.k",
    );
    let (sibling, deeper, lookup) = (
        "module.m.aws_s3_bucket.b",
        "module.m.module.n.aws_s3_bucket.b",
        "module.m.data.aws_region.r",
    );
    let (all, certain, maybe) = (cleaner(json!({})), Some("too wide"), Some("maybe too wide"));
    for (address, values, beside, needs, expected) in [
        (root, all.clone(), &[owned][..], &[owned][..], None),
        (root, all.clone(), &[owned, read], &[owned], None),
        (root, all.clone(), &[owned, read], &[read], certain),
        (root, all.clone(), &[read, other], &[read], certain),
        (
            root,
            all.clone(),
            &["helm_release.r"],
            &["helm_release.r"],
            certain,
        ),
        (root, all.clone(), &[other], &[other], maybe),
        (nested, all.clone(), &[owned, sibling], &[owned], certain),
        (nested, all.clone(), &[owned, deeper], &[owned], certain),
        (nested, all.clone(), &[other, sibling], &[other], certain),
        (nested, all.clone(), &[owned, lookup], &[owned], None),
        (nested, all.clone(), &[owned, read], &[read], certain),
        (nested, all.clone(), &[other], &[other], maybe),
        (
            nested,
            cleaner(json!({"except_namespaces": ["a"]})),
            &[],
            &[],
            certain,
        ),
        (
            nested,
            cleaner(json!({"namespaces": ["*"]})),
            &[],
            &[],
            certain,
        ),
        (
            nested,
            cleaner(json!({"namespaces": ["pr-*"]})),
            &[],
            &[],
            None,
        ),
        (nested, cleaner(json!({"enabled": false})), &[], &[], None),
        // A plan leaves out what is unknown.
        (nested, json!({"data": "keep"}), &[], &[], None),
    ] {
        let mut rows: Vec<Row> = vec![(address, values.clone(), needs)];
        rows.extend(beside.iter().map(|it| (*it, json!({"name": it}), &[][..])));
        let expected = Vec::from_iter(expected.map(|label| format!("{label} {address}")));
        assert_eq!(findings(&rows), expected, "{values} {beside:?} {needs:?}");
    }
}

const MODULES: [&str; 6] = [
    "",
    "module.a.",
    "module.a.module.b[0].",
    "module.c[\"k\"].",
    "module.c[\"k\"].module.d.",
    "module.e[0].",
];
const TYPES: [&str; 3] = ["helm_release", "aws_eks_node_group", "terraform_data"];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    /// Each block has a module, a type, and a mask of the earlier blocks that it depends on.
    #[test]
    fn fixes_order_what_they_can_and_never_make_a_cycle(
        blocks in prop::collection::vec((0..MODULES.len(), 0..TYPES.len(), any::<[u16; 2]>()), 2..14)
    ) {
        let address = |at: usize| format!("{}{}.r{at}", MODULES[blocks[at].0], TYPES[blocks[at].1]);
        let stack = load(blocks.iter().enumerate().map(|(at, (.., [mask, sparser]))| {
            let needs = (0..at).filter(|earlier| (mask & sparser) >> earlier & 1 == 1);
            json!({"address": address(at), "depends_on": needs.map(address).collect::<Vec<_>>()})
        }).collect());
        let mut fixer = Fixer::new(&stack);
        for release in stack.with_role(StackRole::Release) {
            for pool in stack.with_role(StackRole::Pool) {
                let possible = !fixer.graph().needs(pool.id).has(release.id);
                prop_assert_eq!(fixer.order(release, &[pool]).is_some(), possible);
                prop_assert_eq!(fixer.graph().needs(release.id).has(pool.id), possible);
            }
        }
        for id in &stack.managed {
            prop_assert!(!fixer.graph().needs(*id).has(*id));
        }
    }
}
