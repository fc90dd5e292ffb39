//! `check`, on JSON that the real CLIs write here and now.

mod cleaner;
mod cure;
mod cut_off;
mod edits;
mod input;
mod modules;
mod stand_in;

use crate::support::*;
use stand_in::StandIns;

on_both_clis!(
    each_cloud_pairs_releases_with_its_own_pools,
    edges_through_locals_are_doubted_until_applied,
    misplaced_guards_and_anchors_are_found,
    a_plan_tells_clusters_apart_by_provider,
);

fn check(json: &str) -> Invocation {
    Invocation::of(BINARY).args(["check", "-"]).stdin(json)
}

/// One sorted line for each finding: `[maybe ]kind address related…`.
fn findings(check: Invocation) -> Result<Vec<String>> {
    let output = check.args(["-o", "json"]).run()?;
    let report: Value = serde_json::from_str(&output.stdout).context(output.stderr)?;
    let mut lines = Vec::new();
    for finding in report.items("/findings") {
        let mut words = Vec::from_iter(finding["doubt"].as_str().map(|_| "maybe"));
        words.extend([finding.text("/kind"), finding.text("/address")]);
        words.extend(finding.items("/related").iter().filter_map(Value::as_str));
        lines.push(words.join(" "));
    }
    let any_certain = lines.iter().any(|line| !line.starts_with("maybe"));
    assert_eq!(output.code, Some(any_certain.into()), "{lines:?}");
    lines.sort();
    Ok(lines)
}

fn plan_json(stack: &Stack) -> Result<String> {
    stack.plan().arg("-out=plan").succeeds()?;
    Ok(stack.command(["show", "-json", "plan"]).succeeds()?.stdout)
}

fn state_json(stack: &Stack) -> Result<String> {
    Ok(stack.command(["show", "-json"]).succeeds()?.stdout)
}

fn each_cloud_pairs_releases_with_its_own_pools(cli: Cli) -> Result<()> {
    let mut hcl = String::new();
    let mut expected = vec!["after_pools helm_release.cni aws_eks_node_group.late".to_owned()];
    for (name, cluster, pool) in [
        (
            "gke",
            "google_container_cluster",
            "google_container_node_pool",
        ),
        ("eks", "aws_eks_cluster", "aws_eks_node_group"),
        (
            "aks",
            "azurerm_kubernetes_cluster",
            "azurerm_kubernetes_cluster_node_pool",
        ),
        (
            "oke",
            "oci_containerengine_cluster",
            "oci_containerengine_node_pool",
        ),
    ] {
        hcl += &format!(
            r#"
resource "{cluster}" "{name}" {{}}
resource "{pool}" "{name}" {{
  count = 2
  input = {cluster}.{name}.id
}}
resource "helm_release" "racing_{name}" {{ input = {cluster}.{name}.id }}
resource "terraform_data" "{name}" {{ input = {pool}.{name}[0].id }}
resource "kubernetes_manifest" "indirect_{name}" {{ input = terraform_data.{name}.id }}
"#
        );
        expected.push(format!("race helm_release.racing_{name} {pool}.{name}"));
    }
    hcl += r#"
resource "aws_eks_cluster" "bare" {}
resource "helm_release" "cni" { input = aws_eks_cluster.bare.id }
resource "kubernetes_config_map_v1" "auth" { input = aws_eks_cluster.bare.id }
resource "aws_eks_node_group" "late" {
  depends_on = [helm_release.cni, kubernetes_config_map_v1.auth]
}
resource "google_container_cluster" "autopilot" {}
resource "helm_release" "first" { input = google_container_cluster.autopilot.id }
"#;
    expected.sort();
    let stack = StandIns::new(cli, &[("", &hcl)])?;
    assert_eq!(findings(check(&stack.plan()?))?, expected);
    let state = stack.apply()?;
    assert_eq!(findings(check(&state))?, expected);
    let ignoring = check(&state).args(["--ignore", "helm_release.racing_*", "--ignore", "*.cni"]);
    ignoring.succeeds()?.mentions(&["No findings."]);
    Ok(())
}

fn edges_through_locals_are_doubted_until_applied(cli: Cli) -> Result<()> {
    let root = r#"
resource "google_container_node_pool" "system" {}
locals { pool = google_container_node_pool.system.id }
resource "helm_release" "hidden" { input = local.pool }
module "sealed" { source = "./sealed" }
"#;
    let sealed = r#"
locals { name = "app" }
resource "helm_release" "app" { input = local.name }
"#;
    let race = "race module.sealed.helm_release.app google_container_node_pool.system";
    let maybe = "maybe race helm_release.hidden google_container_node_pool.system";
    let stack = StandIns::new(cli, &[("", root), ("sealed", sealed)])?;
    let plan = stack.plan()?;
    assert_eq!(findings(check(&plan))?, [maybe, race]);
    let doubted = || check(&plan).args(["--ignore", "module.sealed.*"]);
    doubted()
        .succeeds()?
        .mentions(&["maybe race", "local value", "1 possible finding."]);
    assert_eq!(doubted().arg("--strict").run()?.code, Some(1));

    stack.apply()?;
    assert_eq!(findings(check(&stack.plan()?))?, [race]);
    Ok(())
}

fn misplaced_guards_and_anchors_are_found(cli: Cli) -> Result<()> {
    let release = |name: &str, after: &str| {
        let input = format!("{{ name = \"{name}\", namespace = \"ns\", chart = \"{name}\" }}");
        format!(
            "resource \"helm_release\" \"{name}\" {{\n input = {input}\n depends_on = [{after}]\n}}\n"
        )
    };
    let ours = |kind: &str, name: &str, input: &str, after: &str| {
        format!(
            "resource \"teardown_{kind}\" \"{name}\" {{\n input = {{ {input} }}\n depends_on = [{after}]\n}}\n"
        )
    };
    let guard = |name: &str, input: &str, after: &str| {
        ours(
            "helm_wait_guard",
            name,
            &format!("release = \"{name}\", {input}"),
            after,
        )
    };
    let waits = |name: &str| format!("step = [{{ helm_releases = [\"ns/{name}\"] }}]");
    let (pool, ns) = ("google_container_node_pool.p", "namespace = \"ns\"");
    let hcl = [
        "resource \"google_container_node_pool\" \"p\" {}\n".to_owned(),
        ours("anchor", "right", &waits("kueue"), pool),
        release("kueue", "teardown_anchor.right"),
        guard(
            "kueue",
            &format!("{ns}, delete_owners = true"),
            "helm_release.kueue",
        ),
        release("argocd", pool),
        guard("argocd", ns, "helm_release.argocd"),
        ours("anchor", "typo", &waits("kueu"), pool),
        release("crossplane", pool),
        ours(
            "anchor",
            "recipe",
            "step = [{ recipe = \"crossplane\" }]",
            "helm_release.crossplane",
        ),
        release("keda", pool),
        guard("keda", ns, ""),
        release("karpenter", pool),
        guard(
            "karpenter",
            "namespace = \"typo\"",
            "helm_release.karpenter",
        ),
        release("flux2", pool),
        guard(
            "flux2",
            &format!("{ns}, enabled = false"),
            "helm_release.flux2",
        ),
        release("unheld", ""),
        ours("anchor", "beside", &waits("unheld"), ""),
        release("first", pool),
        ours("anchor", "inverted", &waits("first"), "helm_release.first"),
        ours("anchor", "empty", "", ""),
        ours("anchor", "unused", "", pool),
    ];
    let stack = StandIns::new(cli, &[("", &hcl.concat())])?;
    let mut expected = vec![
        "misplaced teardown_anchor.beside helm_release.unheld",
        "misplaced teardown_anchor.empty",
        "misplaced teardown_anchor.inverted helm_release.first",
        "misplaced teardown_anchor.typo",
        "misplaced teardown_anchor.unused",
        "misplaced teardown_helm_wait_guard.karpenter helm_release.karpenter",
        "misplaced teardown_helm_wait_guard.keda helm_release.keda",
        "race helm_release.unheld google_container_node_pool.p",
        "race teardown_anchor.beside google_container_node_pool.p",
        "unguarded helm_release.argocd teardown_helm_wait_guard.argocd",
        "unguarded helm_release.flux2",
        "unguarded helm_release.karpenter teardown_helm_wait_guard.karpenter",
    ];
    let plan = stack.plan()?;
    assert_eq!(findings(check(&plan))?, expected);

    // A stand-in has no attributes for a new guard to refer to.
    let printed = check(&plan)
        .args(["flux2", "argocd", "karpenter"].map(|it| format!("--ignore=helm_release.{it}")))
        .fails()?;
    printed.mentions(&["helm_release.first must depend on teardown_anchor.inverted"]);
    stack.edit(&printed.stdout)?;
    expected.retain(|line| {
        !["beside", "unheld", "keda"]
            .iter()
            .any(|name| line.contains(name))
    });
    assert_eq!(findings(check(&stack.apply()?))?, expected);
    Ok(())
}

/// With the real Helm provider, and stand-ins that flags name.
fn a_plan_tells_clusters_apart_by_provider(cli: Cli) -> Result<()> {
    let chart = Chart::new()?;
    let cluster = Cluster::shared()?;
    let kubeconfig = cluster.kubeconfig(&cluster.admin())?;
    let mut hcl = String::new();
    for name in ["hub", "spoke"] {
        hcl += &format!(
            r#"
resource "terraform_data" "cluster_{name}" {{}}
resource "terraform_data" "pool_{name}" {{ input = terraform_data.cluster_{name}.id }}
provider "helm" {{
  alias            = "{name}"
  repository_cache = terraform_data.cluster_{name}.id
  kubernetes = {{
    config_path = {kubeconfig:?}
  }}
}}
"#
        );
    }
    let on_hub = "provider = helm.hub\n depends_on = [terraform_data.pool_spoke]";
    hcl += &Stack::helm_release("registers", "ns/registers", &chart, on_hub);
    hcl += &Stack::helm_release("app", "ns/app", &chart, "provider = helm.spoke");
    let stack = Stack::new(cli, BINARY)?;
    let plan = plan_json(stack.write(&hcl)?)?;
    let flags = [
        "--pool",
        "terraform_data.pool_*",
        "--cluster",
        "*.cluster_*",
    ];
    assert_eq!(
        findings(check(&plan).args(flags))?,
        [
            "race helm_release.app terraform_data.pool_spoke",
            "race helm_release.registers terraform_data.pool_hub"
        ]
    );
    let unnamed = check(&plan).args(["--pool", "typo"]).succeeds()?;
    unnamed.mentions(&["--pool typo matches nothing", "races were not checked"]);
    check(&plan).args(["--pool", "typo", "--strict"]).fails()?;
    Ok(())
}
