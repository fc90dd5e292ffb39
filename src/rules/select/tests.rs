use serde_json::{Value, json};

use super::*;
use crate::config::Key;
use crate::config::compile::testing::plan_of;
use crate::rules::testing::{Sample, World, names, step, uid};
use crate::rules::{Facts, PreparedStep, Survey, Unfinished};

fn surveyed(changes: Value, world: &World) -> Survey {
    world.survey(&step(changes), &History::default()).unwrap().0
}

fn included(changes: Value, world: &World) -> String {
    names(surveyed(changes, world).included.keys())
}

fn with_role(survey: &Survey, role: Role) -> String {
    names(
        survey
            .included
            .iter()
            .filter(|it| it.1.role == role)
            .map(|it| it.0),
    )
}

#[test]
fn dependents_are_those_that_the_garbage_collector_will_take() {
    let world = World::of([
        Sample::new("top").selected(),
        Sample::new("other"),
        Sample::new("child").owned_by(&["top"]),
        Sample::new("grandchild").owned_by(&["child"]),
        Sample::new("shared").owned_by(&["top", "other"]),
        Sample::new("shared-dying")
            .owned_by(&["top", "other"])
            .terminating(),
        Sample::new("half-orphan").owned_by(&["top", "gone"]),
        Sample::new("stranger").owned_by(&["other"]).terminating(),
        Sample::new("kept").owned_by(&["top"]).kept(),
    ]);
    assert_eq!(
        included(json!({}), &world),
        "child grandchild half-orphan shared-dying top"
    );
    assert_eq!(included(json!({"dependents": false}), &world), "top");
}

#[test]
fn a_cluster_scoped_owner_spares_a_dependent_only_while_it_exists() {
    let dependents = [
        Sample::of("Fleet", "alive"),
        Sample::new("child").owned_by(&["top"]),
        Sample::new("shared").owned_by(&["child", "Fleet/alive"]),
        Sample::new("half-orphan").owned_by(&["child", "Fleet/gone"]),
    ];
    let step = step(json!({"kinds": ["configmaps"]}));
    let after_the_top = History::resuming(&Unfinished {
        owners: [uid("top")].into(),
        ..Unfinished::default()
    });
    for (top, history, expected) in [
        (
            Some(Sample::new("top").selected()),
            History::default(),
            "child half-orphan top",
        ),
        (None, after_the_top, "child half-orphan"),
    ] {
        let world = World::of(dependents.iter().cloned().chain(top));
        let (survey, _) = world.survey(&step, &history).unwrap();
        assert_eq!(names(survey.included.keys()), expected);
    }
}

#[test]
fn a_parent_that_waits_is_followed_even_without_dependents() {
    let world = World::of([
        Sample::new("top")
            .selected()
            .terminating()
            .finalizers(&["foregroundDeletion"]),
        Sample::new("child").owned_by(&["top"]),
        Sample::of("Namespace", "dying").selected().terminating(),
        Sample::of("Namespace", "alive").selected(),
        Sample::new("in-dying").within("dying"),
        Sample::new("in-alive").within("alive"),
    ]);
    assert_eq!(
        included(json!({"dependents": false}), &world),
        "alive child dying in-dying top"
    );
}

#[test]
fn a_remembered_owner_counts_only_once_it_is_gone() {
    let history = History::resuming(&Unfinished {
        owners: [uid("gone"), uid("unselected")].into(),
        ..Unfinished::default()
    });
    let world = World::of([
        Sample::new("unselected"),
        Sample::new("orphan").owned_by(&["gone"]),
        Sample::new("bystander").owned_by(&["unselected"]),
    ]);
    let (survey, _) = world.survey(&step(json!({})), &history).unwrap();
    assert_eq!(names(survey.included.keys()), "orphan");
}

#[test]
fn owners_in_a_circle_have_one_top_and_one_leaf() {
    for selected in 1..=3 {
        let member = |number: usize| {
            let sample =
                Sample::new(&format!("m{number}")).owned_by(&[&format!("m{}", (number + 1) % 3)]);
            if number < selected {
                sample.selected()
            } else {
                sample
            }
        };
        let included = surveyed(json!({}), &World::of((0..3).map(member))).included;
        let parents: std::collections::HashSet<_> = included
            .values()
            .filter_map(|it| it.parent.as_ref())
            .collect();
        assert_eq!(
            (included.len(), parents.len()),
            (3, 2),
            "{selected} selected"
        );
    }
}

#[test]
fn delete_owners_stops_below_what_must_stay() {
    let world = World::of([
        Sample::of("Fleet", "fleet"),
        Sample::of("StatefulSet", "set").owned_by(&["Fleet/fleet"]),
        Sample::of("Pod", "of-set")
            .owned_by(&["StatefulSet/set"])
            .selected(),
        Sample::of("Deployment", "db").labelled("kept", "yes"),
        Sample::of("ReplicaSet", "db-1").owned_by(&["Deployment/db"]),
        Sample::of("Pod", "of-db")
            .owned_by(&["ReplicaSet/db-1"])
            .selected(),
        Sample::of("Node", "node"),
        Sample::of("Pod", "mirror")
            .owned_by(&["Node/node"])
            .selected(),
    ]);
    for (namespace, owners) in [("*", "fleet"), ("home", "set")] {
        let changes = json!({"action": "delete", "kinds": ["pods"], "namespaces": [namespace], "delete_owners": true});
        let survey = surveyed(changes, &world);
        assert_eq!(with_role(&survey, Role::Owner), owners);
        assert_eq!(with_role(&survey, Role::Selected), "mirror of-set");
        assert_eq!(
            names(survey.kept.iter().map(|it| &it.object.uid)),
            "db of-db"
        );
    }
}

#[test]
fn a_pod_that_kueue_deletes_in_turn_is_expected_and_awaited_once_it_terminates() {
    let workload = Sample::of("Workload", "workload")
        .selected()
        .owned_by(&["Pod/pod"]);
    let workload = workload.finalizers(&["kueue.x-k8s.io/resource-in-use"]);
    let delete = || step(json!({"action": "delete"}));
    let (first, _) = World::of([workload, Sample::of("Pod", "pod")])
        .survey(&delete(), &History::default())
        .unwrap();
    assert_eq!(
        (names(first.included.keys()), names(first.expected.keys())),
        ("workload".into(), "pod".into())
    );

    let history = History {
        included: first.included,
        expected: first.expected,
        ..History::default()
    };
    for (pod, awaited) in [
        (Sample::of("Pod", "pod"), ""),
        (Sample::of("Pod", "pod").terminating(), "pod"),
    ] {
        assert_eq!(
            names(
                World::of([pod])
                    .survey(&delete(), &history)
                    .unwrap()
                    .0
                    .included
                    .keys()
            ),
            awaited
        );
    }
}

/// Resolves what the step's first selection needs first, as a run does.
fn facts_for(step: &PreparedStep, world: &World) -> Facts {
    let mut facts = Facts::default();
    for selection in step
        .selections
        .iter()
        .flat_map(|it| it.with_prerequisites())
    {
        if let Some(of) = selection.ancestors.as_deref() {
            let looking = PreparedStep::looking_at(vec![of.clone()]);
            let found = world.ask(&looking, &facts, |matcher, snapshot| {
                descendants(of, matcher, snapshot, &Default::default())
            });
            let unread = found.map(|((descendants, unread), _)| {
                facts
                    .memory
                    .descendants
                    .insert(Key::of_selection(of), descendants);
                unread
            });
            facts.unread_owners.insert(Key::of_selection(of), unread);
        }
        if let Some(of) = selection.reference.as_ref().map(|it| &*it.target) {
            let looking = PreparedStep::looking_at(vec![of.clone()]);
            let found = world.ask(&looking, &facts, |matcher, snapshot| {
                referents(of, matcher, snapshot, None)
            });
            facts
                .referents
                .insert(Key::of_selection(of), found.map(|it| it.0));
        }
    }
    facts
}

fn selection(step: &PreparedStep, world: &World) -> Result<String, String> {
    let survey = world.survey_with(step, &facts_for(step, world), &History::default());
    survey
        .map(|it| with_role(&it.0, Role::Selected))
        .map_err(|it| it.to_string())
}

#[test]
fn an_unread_owner_on_the_way_to_the_selection_is_unknown() {
    let world = World::of([
        Sample::of("Widget", "widget"),
        Sample::of("Deployment", "web").owned_by(&["Widget/widget"]),
        Sample::of("ReplicaSet", "web-1").owned_by(&["Deployment/web"]),
        Sample::of("Pod", "pod").owned_by(&["ReplicaSet/web-1"]),
        Sample::of("Job", "job"),
        Sample::of("Pod", "other").owned_by(&["Job/job"]),
    ]);
    for (owner, forbidden, expected) in [
        ("deployment/web", "Secret", Ok("pod")),
        ("deployment/web", "Job", Ok("pod")),
        ("deployment/web", "ReplicaSet", Err("replicasets.apps")),
        ("widget/widget", "Secret", Ok("pod")),
        ("widget/widget", "Deployment", Err("deployments.apps")),
        ("widget/widget", "Job", Err("jobs.batch")),
    ] {
        let step = step(json!({"kinds": ["pods"], "labels": null, "owned_by": owner}));
        match (
            selection(&step, &world.clone().forbidding(forbidden)),
            expected,
        ) {
            (Ok(found), Ok(expected)) => assert_eq!(found, expected),
            (Err(error), Err(named)) => assert!(error.contains(named), "{error}"),
            (found, _) => panic!("{owner} without {forbidden}: {found:?}"),
        }
    }
}

#[test]
fn a_filter_on_a_recipe_never_selects_more() {
    let claim = |name| Sample::of("NodeClaim", name).labelled("karpenter.sh/nodepool", "pool");
    let world = World::of([
        Sample::of("NodePool", "pool"),
        claim("claim"),
        Sample::of("Workload", "workload"),
        Sample::of("Workload", "far").within("other"),
        Sample::of("PersistentVolumeClaim", "data").labelled("env", "prod"),
    ]);
    for (limits, expected) in [
        (json!({}), "claim data far pool workload"),
        (json!({"labels": "env!=prod"}), "claim far pool workload"),
        (json!({"namespaces": ["home"]}), "data workload"),
        (
            json!({"namespaces": ["home"], "labels": "env!=prod"}),
            "workload",
        ),
    ] {
        let recipes = ["karpenter", "kueue", "volumes"].map(|name| {
            let mut step = limits.clone();
            step["recipe"] = name.into();
            step
        });
        let steps = plan_of(json!(recipes)).steps.into_iter();
        let found: Vec<_> = steps
            .map(|it| selection(&it.into(), &world).unwrap())
            .collect();
        let uids: Vec<_> = found
            .iter()
            .flat_map(|it| it.split_whitespace())
            .map(uid)
            .collect();
        assert_eq!(names(&uids), expected, "{limits}");
    }
}

#[test]
fn without_an_inventory_a_pod_that_lost_its_owners_is_awaited_and_never_written() {
    let pod = |name| {
        Sample::of("Pod", name)
            .owned_by(&["ReplicaSet/gone"])
            .terminating()
    };
    let step = step(
        json!({"kinds": null, "labels": null, "namespaces": null, "helm_releases": ["home/app"]}),
    );
    let quiet = World::of([
        Sample::of("ReplicaSet", "set"),
        Sample::of("Pod", "busy").owned_by(&["ReplicaSet/set"]),
    ]);
    let (survey, _) = quiet.survey(&step, &History::default()).unwrap();
    assert!(survey.included.is_empty() && survey.warnings.is_empty());

    let labelled = pod("labelled")
        .within("other")
        .labelled("app.kubernetes.io/instance", "app");
    let (survey, _) = World::of([pod("near"), labelled, pod("far").within("other")])
        .survey(&step, &History::default())
        .unwrap();
    assert_eq!(names(survey.included.keys()), "labelled near");
    assert!(
        survey
            .included
            .values()
            .all(|it| it.wait_only == Some(WaitOnly::Unattributed))
    );
    assert!(survey.warnings[0].contains("cannot be known"));
}

#[test]
fn a_keep_on_a_field_that_nothing_has_is_named() {
    let world = World::of([Sample::new("a")
        .selected()
        .with("spec", json!({"class": "slow"}))]);
    for (keep, warnings) in [
        ("spec.class=fast", 0),
        ("spec.clas=fast", 1),
        ("metadata.labels.x=y", 0),
    ] {
        assert_eq!(
            surveyed(json!({"keep": keep}), &world).warnings.len(),
            warnings,
            "{keep}"
        );
    }
}
