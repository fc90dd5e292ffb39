//! The plan stops where the rest of the destroy would hang or leak, and its line works.

use super::manifests::*;
use super::scenario::{App, ByHand, Scenario};
use super::world::{World, block};
use crate::support::*;

on_alternate_clis!(
    what_an_uninstall_would_hang_on_stops_the_plan,
    the_variable_counts_only_at_the_plan,
    what_keeps_a_load_balancer_alive_stops_the_plan,
    a_finalizer_on_a_controllers_own_namespace_is_named,
    a_hook_that_cannot_delete_is_left_nothing,
);

fn operator_with_its_gizmo() -> Scenario {
    Scenario {
        operator: Some(CrdPlacement::Folder),
        gizmo_in_operator: true,
        ..Scenario::default()
    }
}

fn operator_with_a_gizmo_made_by_hand() -> Scenario {
    Scenario {
        operator: Some(CrdPlacement::Folder),
        by_hand: ByHand {
            gizmo: true,
            ..ByHand::default()
        },
        ..Scenario::default()
    }
}

fn what_an_uninstall_would_hang_on_stops_the_plan(cli: Cli) -> Result<()> {
    let world = World::with_the_block(cli, &operator_with_its_gizmo())?;
    let facts = [
        "Gizmo zork/own",
        "the uninstall of zork/operator",
        r#"also_delete = ["gizmos.zork.test"]"#,
    ];
    world.applied.warning_mentions(&facts);
    let stop = world.stack.destroy().fails()?;
    stop.error_mentions(&facts).omits(&["TEARDOWN_CLEAN"]);
    assert!(world.cluster.writes()?.is_empty());

    let going_on = world
        .stack
        .plan()
        .arg("-destroy")
        .env("TEARDOWN_ON_FAILURE", "continue");
    going_on.succeeds()?.warning_mentions(&facts[..2]);
    world.follow(&stop).context("no line")?.succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    Ok(())
}

fn the_variable_counts_only_at_the_plan(cli: Cli) -> Result<()> {
    let world = World::with_the_block(cli, &operator_with_a_gizmo_made_by_hand())?;
    let (stack, variable) = (&world.stack, "TEARDOWN_ALSO_DELETE");
    // No uninstall deletes this Gizmo, so it stops nothing.
    let plan = || stack.plan().args(["-destroy", "-out=plan"]);
    plan().succeeds()?.warning_mentions(&["Gizmo shop/by-hand"]);
    stack
        .command(["apply", "plan"])
        .env(variable, "*")
        .succeeds()?;
    assert_eq!(world.cloud.resources()?, ["gizmo/by-hand"]);

    stack.apply().succeeds()?;
    plan().env(variable, "gizmos.zork.test").succeeds()?;
    stack.command(["apply", "plan"]).succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    Ok(())
}

fn what_keeps_a_load_balancer_alive_stops_the_plan(cli: Cli) -> Result<()> {
    let world = World::with_the_block(cli, &operator_with_a_gizmo_made_by_hand())?;
    let cluster = &world.cluster;
    // One owner has a finalizer. The other has none, and counts only as what it owns.
    let (plain, bystander) = (cluster.crd("Portal")?, cluster.crd("Ledger")?);
    cluster.create(&bystander.object("shop/unrelated", &[HOLD]))?;
    let gizmo = cluster
        .get(&gizmos().name(), "shop/by-hand")?
        .context("no Gizmo")?;
    for (name, owner) in [
        ("held", gizmo),
        ("free", cluster.create(&plain.object("shop/portal", &[]))?),
    ] {
        let mut service = load_balancer(&format!("shop/{name}"));
        service["metadata"]["ownerReferences"] = owned_by(&owner);
        cluster.create(&service)?;
    }
    cluster.restart_controller_manager()?;
    world.cloud.wait_for(5)?;
    let stop = world.stack.destroy().fails()?;
    stop.error_mentions(&["Gizmo shop/by-hand", "Service shop/held"])
        .omits(&["shop/free"]);
    assert_eq!(stop.offered_value("TEARDOWN_ALSO_DELETE"), gizmos().name());
    world.follow(&stop).context("no line")?.succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    assert!(
        !cluster
            .get(&bystander.name(), "shop/unrelated")?
            .context("gone")?
            .is_terminating()
    );
    Ok(())
}

fn a_finalizer_on_a_controllers_own_namespace_is_named(cli: Cli) -> Result<()> {
    let cluster = Cluster::start()?;
    let _pool = NodePool::serving(&cluster, &[""]).start()?;
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "zork"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "zork", "name": "default"}],
    });
    let chart = chart(
        "zork",
        [
            workload("Deployment", "operator", "zork", json!({})),
            binding,
        ],
    )?;
    let configuration = |after: &str, rest: &str| {
        let release = Stack::helm_release(
            "zork",
            "zork/zork",
            &chart,
            &format!("depends_on = [{after}]"),
        );
        format!(
            "resource \"kubernetes_namespace_v1\" \"zork\" {{\nmetadata {{ name = \"zork\" }}\n}}\n{release}{rest}"
        )
    };
    let guard = "resource \"teardown_helm_wait_guard\" \"zork\" {\nrelease = helm_release.zork.name\nnamespace = \"zork\"\n}\n";
    let cleaner = block(
        &Scenario::default(),
        "depends_on = [helm_release.zork]\n}\n",
    );
    let stack = stack(cli, &cluster)?;
    stack
        .write(&configuration("kubernetes_namespace_v1.zork", guard))?
        .apply()
        .succeeds()?;
    cluster.patch(
        "namespaces",
        "zork",
        &json!({"metadata": {"finalizers": [GIZMO_FINALIZER]}}),
    )?;
    let facts = ["Namespace zork", GIZMO_FINALIZER, "remove_finalizers"];
    stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&facts);
    stack
        .write(&configuration("kubernetes_namespace_v1.zork", &cleaner))?
        .apply()
        .succeeds()?;
    let stop = stack.destroy().fails()?;
    stop.error_mentions(&facts);

    let step = stop
        .stderr
        .split_once("step {")
        .and_then(|it| it.1.split_once('}'))
        .context("no step")?
        .0;
    let anchor = format!(
        "resource \"teardown_anchor\" \"it\" {{\ndepends_on = [kubernetes_namespace_v1.zork]\nstep {{{step}}}\n}}\n"
    );
    stack
        .write(&configuration("teardown_anchor.it", &(anchor + &cleaner)))?
        .apply()
        .succeeds()?;
    stack
        .destroy()
        .env("TEARDOWN_CLEAN", stop.offered_value("TEARDOWN_CLEAN"))
        .succeeds()?;
    assert!(!cluster.exists("namespaces", "zork")?);
    Ok(())
}

fn a_hook_that_cannot_delete_is_left_nothing(cli: Cli) -> Result<()> {
    let home = Home::on(Cluster::shared()?, "checks")?;
    let (cluster, namespace) = (&home.cluster, &home.namespace);
    let gizmos = Crd::new(&cluster.group(), "Gizmo");
    let stack = stack(cli, cluster)?;
    for (verb, stops) in [("list", true), ("patch", true), ("delete", false)] {
        let [role, binding] = role_of(
            "default",
            json!({"apiGroups": ["*"], "resources": ["gizmos"], "verbs": [verb]}),
        );
        let operator = workload("Deployment", "operator", "zork", json!({}));
        let chart = chart(
            verb,
            [
                gizmos.definition(),
                operator,
                role,
                binding,
                pre_delete_hook(json!({})),
            ],
        )?;
        let cleaner = format!("namespaces = [{namespace:?}]\ndepends_on = [helm_release.it]\n}}\n");
        let release = Stack::helm_release("it", &home.key("zork"), &chart, "");
        stack
            .write(&(release + &block(&Scenario::default(), &cleaner)))?
            .apply()
            .succeeds()?;
        cluster.apply_json(&gizmos.object(&home.key("by-hand"), &[HOLD]))?;
        let plan = stack.plan().arg("-destroy");
        if stops {
            plan.fails()?
                .error_mentions(&["/by-hand", "TEARDOWN_ALSO_DELETE"]);
        } else {
            plan.succeeds()?
                .warning_mentions(&["left to the pre-delete hook"]);
        }
    }
    Ok(())
}

#[test]
fn deletion_protection_stops_the_plan_until_it_is_off() -> Result<()> {
    let scenario = Scenario {
        app: App {
            load_balancer: true,
            ..App::default()
        },
        ..Scenario::default()
    };
    let world = World::with_the_block(Cli::Tofu, &scenario)?;
    let key = "service.beta.kubernetes.io/aws-load-balancer-attributes";
    let protect = |value: Value| {
        world.cluster.patch(
            "services",
            "shop/app",
            &json!({"metadata": {"annotations": {key: value}}}),
        )
    };
    protect("load_balancing.cross_zone.enabled=true,deletion_protection.enabled=true".into())?;
    world
        .stack
        .destroy()
        .fails()?
        .error_mentions(&["Service shop/app", "deletion_protection"]);
    assert!(world.cluster.writes()?.is_empty());
    protect(Value::Null)?;
    world.stack.destroy().succeeds().map(drop)
}

#[test]
fn under_keep_a_stop_says_how_to_give_up_a_kind_without_a_hang() -> Result<()> {
    let scenario = Scenario {
        keeps_data: true,
        operator: Some(CrdPlacement::Templated),
        gizmo_in_app: true,
        ..Scenario::default()
    };
    let world = World::with_the_block(Cli::Tofu, &scenario)?;
    let stop = world.stack.destroy().fails()?;
    stop.error_mentions(&[
        "Gizmo shop/app",
        "all gizmos.zork.test, name that kind in TEARDOWN_ALSO_DELETE",
    ])
    .omits(&["TEARDOWN_ALSO_DELETE="]);
    let giving_up = world
        .stack
        .destroy()
        .env("TEARDOWN_ALSO_DELETE", "gizmos.zork.test");
    giving_up.succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    Ok(())
}
