use serde_json::json;

use super::*;
use crate::config::Policy;
use crate::helm::hooks::PreDelete;
use crate::model::ServiceAccount;
use crate::rules::select::History;
use crate::rules::testing::{SERVED, Sample, World, names};
use crate::rules::{DefaultDrain, Hook, Survey};

/// Of a release that defines every custom kind.
fn drained(
    default: Option<DefaultDrain>,
    controller_runs: bool,
    delete_owners: bool,
    world: &World,
) -> Survey {
    let custom = SERVED
        .kinds
        .iter()
        .filter(|it| !is_builtin_group(&it.group));
    let defined = custom
        .map(|it| DefinedKind {
            group: it.group.clone(),
            plural: it.plural.clone(),
        })
        .collect();
    let guard = Drain {
        release: "home/app".parse().unwrap(),
        mode: DrainMode::Release,
        is_default: false,
        delete_owners,
        policy: Policy::default(),
    };
    let release = Release {
        status: Status::Deployed,
        objects: Vec::new(),
        static_crds: Vec::new(),
        failed_hooks: Vec::new(),
    };
    let step = step(
        &guard,
        &release,
        DrainRules {
            defined,
            default,
            controller_runs,
        },
    );
    world.survey(&step, &History::default()).unwrap().0
}

fn hook_naming(resource: &str, roles_are_known: bool) -> Option<Hook> {
    let mut pre_delete = PreDelete::default();
    pre_delete.accounts.insert(ServiceAccount {
        namespace: "home".into(),
        name: "hook".into(),
    });
    let rules = json!([{"apiGroups": ["example.com"], "resources": [resource]}]);
    pre_delete.rbac.add(
        &json!({"kind": "Role", "metadata": {"name": "r"}, "rules": rules}),
        "home",
    );
    let subjects = json!([{"kind": "ServiceAccount", "name": "hook"}]);
    pre_delete.rbac.add(&json!({"kind": "RoleBinding", "roleRef": {"kind": "Role", "name": "r"}, "subjects": subjects}), "home");
    Some(Hook {
        pre_delete,
        roles_are_known,
    })
}

#[test]
fn a_default_drain_leaves_backups_and_what_a_hook_may_need() {
    let world = World::of([
        Sample::of("Widget", "bare"),
        Sample::of("Widget", "held").finalizers(&["x"]),
        Sample::of("Widget", "parent"),
        Sample::new("child")
            .owned_by(&["Widget/parent"])
            .finalizers(&["x"]),
        Sample::of("Widget", "schedule").finalizers(&["x"]),
        Sample::of("Backup", "backup").owned_by(&["Widget/schedule"]),
        Sample::of("Fleet", "fleet").finalizers(&["x"]),
    ]);
    let default = |hook| Some(DefaultDrain { hook });
    for (default, expected) in [
        (None, "backup bare fleet held parent schedule"),
        (default(None), "bare fleet held parent"),
        (default(hook_naming("others", true)), "fleet held parent"),
        (default(hook_naming("widgets", true)), "fleet"),
        (default(hook_naming("*", true)), ""),
        (default(hook_naming("others", false)), ""),
    ] {
        let survey = drained(default, true, false, &world);
        assert_eq!(
            names(
                survey
                    .included
                    .iter()
                    .filter(|it| it.1.is_root())
                    .map(|it| it.0)
            ),
            expected
        );
    }
}

#[test]
fn a_default_drain_leaves_what_applies_to_another_cluster() {
    let application = |name, destination| {
        Sample::of("Application", name).with("spec", json!({"destination": destination}))
    };
    let far = json!({"kubeConfig": {"secretRef": {"name": "spoke"}}});
    let world = World::of([
        application("here", json!({"server": "https://kubernetes.default.svc"})),
        application("spoke", json!({"name": "spoke"})),
        Sample::kustomization("local"),
        Sample::kustomization("root"),
        Sample::of("HelmRelease", "far")
            .with("spec", far)
            .applied_by("root"),
    ]);
    for (default, expected) in [
        (None, "far here local root spoke"),
        (Some(DefaultDrain { hook: None }), "here local"),
    ] {
        let included = drained(default, true, false, &world).included;
        let roots = included.iter().filter(|it| it.1.is_root());
        assert_eq!(names(roots.map(|it| it.0)), expected);
    }
}

#[test]
fn a_drain_is_known_to_fail_only_if_kueue_would_make_a_workload_again() {
    let workload = |name, owners| {
        Sample::of("Workload", name)
            .owned_by(owners)
            .finalizers(&["kueue.x-k8s.io/resource-in-use"])
    };
    let world = World::of([
        Sample::of("Job", "job"),
        workload("of-job", &["Job/job"]),
        workload("finished", &["Job/job"]).finalizers(&[]),
        Sample::of("Job", "deleted").terminating(),
        workload("of-deleted", &["Job/deleted"]),
        workload("orphan", &["Job/gone"]),
        Sample::of("Deployment", "web"),
        Sample::of("ReplicaSet", "web-1").owned_by(&["Deployment/web"]),
        Sample::of("Pod", "replica").owned_by(&["ReplicaSet/web-1"]),
        workload("of-replica", &["Pod/replica"]),
        Sample::of("StatefulSet", "db"),
        workload("of-set", &["Pod/gone", "StatefulSet/db"]).finalizers(&[]),
        Sample::of("Pod", "bare"),
        workload("of-bare", &["Pod/bare"]),
    ]);
    for (controller_runs, delete_owners, expected) in [
        (true, false, "of-job of-replica of-set"),
        (false, false, ""),
        (true, true, ""),
    ] {
        let recreated = drained(None, controller_runs, delete_owners, &world).recreated;
        assert_eq!(names(recreated.iter().map(|it| &it.uid)), expected);
        let error = cannot_finish(&recreated).map(|it| it.to_string());
        assert!(error.is_none_or(|it| {
            it.contains("Deployment home/web, Job home/job, StatefulSet home/db.")
        }));
    }
}
