use std::collections::BTreeMap;

use serde_json::{Value, json};
use teardown_support::words::join;

use crate::rules::select::{History, Included};
use crate::rules::testing::{Sample, World, names, step, uid};

fn flux(kind: &str, name: &str, depends_on: &[&str]) -> Sample {
    let named: Vec<Value> = depends_on.iter().map(|it| json!({"name": it})).collect();
    Sample::of(kind, name)
        .selected()
        .with("spec", json!({"dependsOn": named}))
}

fn layer(name: &str, depends_on: &[&str]) -> Sample {
    flux("Kustomization", name, depends_on)
}

fn release(name: &str, depends_on: &[&str]) -> Sample {
    flux("HelmRelease", name, depends_on)
}

fn set(mut sample: Sample, key: &str, value: Value) -> Sample {
    sample.0.body["spec"][key] = value;
    sample
}

fn survey(samples: Vec<Sample>, history: &History) -> Included {
    let step = step(json!({"action": "delete", "order_by": "@dependencies"}));
    World::of(samples)
        .survey(&step, history)
        .unwrap()
        .0
        .included
}

fn waves(included: &Included) -> String {
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for (uid, it) in included {
        waves.entry(-it.wave).or_default().push(uid);
    }
    join(waves.into_values().map(names), ", ")
}

#[test]
fn what_depends_on_another_goes_before_it() {
    let parent = |name, depends_on| set(layer(name, depends_on), "suspend", json!(true));
    let account = json!({"inventory": {"entries": [{"id": "home_robot__ServiceAccount"}]}});
    let far = json!([{"name": "a", "namespace": "far"}, {"name": "absent"}, 7]);
    for (expected, samples) in [
        (
            "c, b, a",
            vec![layer("a", &[]), layer("b", &["a"]), layer("c", &["b"])],
        ),
        (
            "c, b, a",
            vec![
                release("a", &[]),
                release("b", &["a"]),
                release("c", &["b"]),
            ],
        ),
        (
            "a b, far",
            vec![
                layer("a", &[]),
                layer("a", &[]).within("far").with_uid("far"),
                set(layer("b", &[]), "dependsOn", far),
            ],
        ),
        (
            "shop, apps, operator, base, loose",
            vec![
                layer("base", &[]),
                layer("apps", &["base"]),
                release("operator", &[]).applied_by("base"),
                release("shop", &[]).applied_by("apps"),
                release("loose", &[]),
            ],
        ),
        (
            "web, apps, db, base",
            vec![
                parent("base", &[]),
                parent("apps", &["base"]),
                layer("db", &[]).applied_by("base"),
                layer("web", &[]).applied_by("apps"),
            ],
        ),
        (
            "b, a, root",
            vec![
                parent("root", &[]).applied_by("root"),
                layer("a", &["root"]).applied_by("root"),
                layer("b", &["a"]).applied_by("root"),
            ],
        ),
        (
            "shop, accounts",
            vec![
                layer("accounts", &[]).with("status", account),
                set(release("shop", &[]), "serviceAccountName", json!("robot")),
            ],
        ),
        (
            "top, a, b, base",
            vec![
                layer("top", &["a", "top"]),
                layer("a", &["b"]),
                layer("b", &["a", "base"]),
                layer("base", &[]),
            ],
        ),
        (
            "a, b",
            vec![
                layer("a", &[]).applied_by("b"),
                layer("b", &[]).applied_by("a"),
            ],
        ),
    ] {
        assert_eq!(waves(&survey(samples, &History::default())), expected);
    }
}

#[test]
fn the_dependents_of_what_has_gone_hold_back_the_next_wave() {
    let (base, pod) = (
        layer("base", &[]),
        Sample::new("left").owned_by(&["Kustomization/apps"]),
    );
    let mut history = History::default();
    history.included = survey(
        vec![layer("apps", &["base"]), base.clone(), pod.clone()],
        &history,
    );
    assert_eq!(waves(&history.included), "apps left, base");
    history.included.remove(&uid("left"));
    assert_eq!(waves(&survey(vec![base, pod], &history)), "left, base");
}

#[test]
fn a_terminating_dependent_stays_in_the_wave_of_its_root() {
    let stuck = Sample::new("stuck").applied_by("base").terminating();
    let (base, apps) = (layer("base", &[]), layer("apps", &["base"]));
    let base = base.finalizers(&["finalizers.fluxcd.io"]);
    let mut history = History::default();
    history.included = survey(vec![apps.clone(), base.clone(), stuck.clone()], &history);
    for name in ["apps", "stuck"] {
        history.included.get_mut(&uid(name)).unwrap().committed = true;
    }
    let next = survey(vec![apps.terminating(), base, stuck], &history);
    assert_eq!(waves(&next), "apps, base stuck");
}
