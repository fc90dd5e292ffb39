use teardown_support::words::join;

use super::*;
use crate::config::document::parse_yaml;

fn compiled(steps: &str) -> Result<Vec<Step>, Vec<Problem>> {
    let input = parse_yaml(&format!("step: [{steps}]")).unwrap();
    compile(&WrittenStep::read_all(&input, "step")?, &Policy::default())
}

#[test]
fn bad_steps_name_every_bad_argument() {
    for (steps, places) in [
        ("{}", "step[0].kinds"),
        ("{kinds: [pods]}", "step[0].namespaces"),
        ("{kinds: ['*']}", "step[0].namespaces"),
        ("{owned_by: deploy/web}", "step[0].namespaces"),
        (
            "{action: delete, kinds: [pvc, pv], namespaces: [a]}",
            "step[0].kinds",
        ),
        (
            "{action: delete, kinds: [ns], fields: 'a=b'}",
            "step[0].kinds",
        ),
        (
            "{kinds: [pv], labels: '', timeout: '5'}",
            "step[0].labels step[0].timeout",
        ),
        (
            "{kinds: [pv]}, {kinds: [pv], names: [a, null]}",
            "step[1].names[1]",
        ),
        ("{kinds: [pv], action: remove}", "step[0].action"),
        ("{kinds: [pv], repair: [webhook]}", "step[0].repair[0]"),
        ("{helm_releases: [kueue]}", "step[0].helm_releases[0]"),
        ("{kinds: [pv], propagation: orphan}", "step[0].propagation"),
        (
            "{kinds: [pv], names: [a], action: delete, until: no_finalizers}",
            "step[0].until",
        ),
        ("{kinds: [pv], names: [a], action: patch}", "step[0].patch"),
        (
            "{kinds: [pv], names: [a], action: patch, patch: {metadata: {finalizers: []}}}",
            "step[0].patch",
        ),
        (
            "{kinds: [pv], names: [a], action: patch, patch: '{\"metadata\": null}'}",
            "step[0].patch",
        ),
        (
            "{kinds: [pv], names: [a], action: patch, remove_finalizers: ['*']}",
            "step[0].remove_finalizers",
        ),
        (
            "{kinds: [pv], names: [a], action: patch, remove_finalizers: [orphan]}",
            "step[0].remove_finalizers",
        ),
        ("{kinds: [pv], names: [a/b]}", "step[0].names"),
        ("{kinds: [pods], namespaces: [Prod]}", "step[0].namespaces"),
        ("{recipe: keda, namespaces: [Prod]}", "step[0].namespaces"),
        ("{action: job}", "step[0].manifest"),
        (
            "{action: job, manifest: {apiVersion: v1, kind: Secret}}",
            "step[0].manifest",
        ),
        ("{recipe: kueu}", "step[0].recipe"),
        ("{recipe: kueue, names: [a]}", "step[0].names"),
        (
            "{kinds: [pv], refers_to: nobody, via: a}",
            "step[0].refers_to",
        ),
        (
            "{name: me, kinds: [pv], refers_to: me, via: a}",
            "step[0].refers_to",
        ),
    ] {
        let problems = compiled(steps).err().unwrap_or_default();
        assert_eq!(
            join(problems.iter().map(|problem| &problem.place), " "),
            places,
            "{steps}"
        );
    }
}

#[test]
fn an_empty_list_selects_nothing() {
    for filter in [
        "kinds: []",
        "kinds: [pods], namespaces: []",
        "kinds: [pv], names: []",
        "helm_releases: []",
    ] {
        let steps = compiled(&format!("{{action: delete, {filter}}}")).unwrap();
        assert!(steps[0].selections[0].selects_nothing(), "{filter}");
    }
}

#[test]
fn dependents_are_awaited_only_where_they_will_go() {
    for (arguments, expected) in [
        ("action: delete", true),
        ("action: delete, dependents: false", false),
        ("action: delete, propagation: orphan", false),
        ("until: no_finalizers", false),
        ("action: patch, patch: {spec: {}}", false),
    ] {
        let steps = compiled(&format!("{{kinds: [pv], names: [a], {arguments}}}")).unwrap();
        assert_eq!(steps[0].dependents, expected, "{arguments}");
    }
}

#[test]
fn a_recipes_settle_watches_all_that_it_deleted() {
    let steps = compiled("{recipe: load_balancers, settle: 1m}").unwrap();
    let last = steps.last().unwrap();
    assert_eq!((last.settle.as_secs(), last.writes()), (60, false));
    assert!(
        last.selections
            .iter()
            .any(|it| it.to_string().contains("spec.type=LoadBalancer"))
    );
}

#[test]
fn a_recipe_takes_the_namespaces_labels_and_policy_of_its_step() {
    let steps = compiled("{recipe: keda, namespaces: [a], labels: t=x, timeout: 7s}").unwrap();
    assert!(!steps.is_empty());
    for step in steps {
        assert_eq!(step.policy.timeout.as_secs(), 7);
        assert_eq!(step.selections[0].exact_namespaces(), Some(vec!["a"]));
        assert!(
            step.selections[0]
                .labels
                .as_ref()
                .unwrap()
                .to_string()
                .ends_with("t=x")
        );
    }
}
