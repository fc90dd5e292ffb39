use serde_json::json;

use super::*;
use crate::rules::select::History;
use crate::rules::testing::{Sample, World, step, uid};

/// Why a delete of the selected samples is refused, or nothing.
fn refusal(mut changes: Value, world: &World) -> String {
    changes["action"] = "delete".into();
    let (survey, snapshot) = world.survey(&step(changes), &History::default()).unwrap();
    let propagations = [Propagation::Background, Propagation::Orphan];
    let permits = |it: &Observed| {
        propagations
            .iter()
            .any(|how| survey.gate.permit(&it.object, Write::Delete(*how)).is_ok())
    };
    assert_eq!(snapshot.iter().any(permits), survey.refusal.is_none());
    survey.refusal.map(|it| it.to_string()).unwrap_or_default()
}

#[test]
fn a_delete_takes_nothing_that_must_stay() {
    let top = || Sample::new("top").selected();
    let application = || {
        Sample::of("Application", "app")
            .selected()
            .finalizers(&["resources-finalizer.argocd.argoproj.io"])
    };
    let precious = || Sample::new("x").protected();
    let workload = Sample::of("Workload", "w")
        .selected()
        .finalizers(&["kueue.x-k8s.io/resource-in-use"]);
    let listing = |server: &str| {
        let resources =
            json!({"resources": [{"kind": "ConfigMap", "namespace": "home", "name": "x"}]});
        application()
            .with("status", resources)
            .with("spec", json!({"destination": {"server": server}}))
    };
    let (orphan, home) = (
        json!({"propagation": "orphan"}),
        json!({"namespaces": ["home"]}),
    );
    let (plain, no_dependents) = (json!({}), json!({"dependents": false}));
    let taken = "would also delete the protected ConfigMap";
    for (changes, samples, expected) in [
        (&plain, vec![top(), precious()], ""),
        (
            &plain,
            vec![
                top(),
                Sample::new("mid").owned_by(&["top"]),
                precious().owned_by(&["mid"]),
            ],
            taken,
        ),
        (
            &no_dependents,
            vec![top(), precious().owned_by(&["top"])],
            taken,
        ),
        (
            &plain,
            vec![top(), precious().owned_by(&["top"]).terminating()],
            "",
        ),
        (
            &plain,
            vec![top(), Sample::new("b"), precious().owned_by(&["top", "b"])],
            "",
        ),
        (
            &plain,
            vec![
                top(),
                Sample::new("b").terminating(),
                precious().owned_by(&["top", "b"]),
            ],
            taken,
        ),
        (
            &plain,
            vec![top(), precious().owned_by(&["top", "gone"])],
            taken,
        ),
        (&orphan, vec![top(), precious().owned_by(&["top"])], ""),
        (
            &orphan,
            vec![Sample::of("Namespace", "home").selected(), precious()],
            taken,
        ),
        (
            &orphan,
            vec![
                Sample::of("CustomResourceDefinition", "widgets.example.com").selected(),
                Sample::of("Widget", "w"),
                precious().owned_by(&["Widget/w"]),
            ],
            taken,
        ),
        (
            &plain,
            vec![top(), Sample::new("x").kept().owned_by(&["top"])],
            "the kept ConfigMap home/x",
        ),
        (
            &home,
            vec![
                Sample::of("Fleet", "f").selected(),
                Sample::new("x").owned_by(&["Fleet/f"]),
            ],
            "",
        ),
        (
            &home,
            vec![
                Sample::of("Fleet", "f").selected(),
                Sample::new("x").within("b").owned_by(&["Fleet/f"]),
            ],
            "b/x, which is outside",
        ),
        (
            &home,
            vec![
                Sample::kustomization("k").selected(),
                Sample::new("x").within("b").applied_by("k"),
            ],
            "",
        ),
        (
            &home,
            vec![
                Sample::kustomization("k").selected(),
                precious().within("b").applied_by("k"),
            ],
            taken,
        ),
        (
            &plain,
            vec![
                Sample::kustomization("k")
                    .selected()
                    .with("spec", json!({"suspend": true})),
                precious().applied_by("k"),
            ],
            "",
        ),
        (
            &home,
            vec![
                application(),
                precious()
                    .within("b")
                    .labelled("app.kubernetes.io/instance", "app"),
            ],
            taken,
        ),
        (
            &plain,
            vec![
                application().finalizers(&[]),
                precious().labelled("app.kubernetes.io/instance", "app"),
            ],
            "",
        ),
        (
            &plain,
            vec![listing("https://kubernetes.default.svc"), precious()],
            taken,
        ),
        (
            &plain,
            vec![listing("https://another.example"), precious()],
            "",
        ),
        (
            &plain,
            vec![
                workload.owned_by(&["Pod/p"]),
                Sample::of("Pod", "p").protected(),
            ],
            "the protected Pod",
        ),
    ] {
        let case = format!(
            "{changes} {:?}",
            samples.iter().map(|it| &it.0.metadata).collect::<Vec<_>>()
        );
        let found = refusal(changes.clone(), &World::of(samples));
        assert!(
            found.contains(expected) && found.is_empty() == expected.is_empty(),
            "{found:?} for {case}"
        );
    }
}

#[test]
fn keep_reaches_what_the_step_does_not_select() {
    let below_top = |kind, name| Sample::of(kind, name).owned_by(&["top"]);
    let below_db = Sample::new("leaf").selected().owned_by(&["Secret/db"]);
    let (name, label) = ("metadata.name=db", "metadata.labels.app=db");
    for (keep, owners, samples, expected) in [
        (
            name,
            false,
            vec![below_top("ConfigMap", "db")],
            "the kept ConfigMap",
        ),
        (name, false, vec![below_top("Secret", "db")], ""),
        (
            name,
            true,
            vec![below_top("Secret", "db"), below_db],
            "the kept ConfigMap home/leaf",
        ),
        (
            "kind=Secret",
            false,
            vec![below_top("Secret", "db")],
            "the kept Secret",
        ),
        (
            label,
            false,
            vec![below_top("Secret", "x").labelled("app", "db")],
            "the kept Secret",
        ),
        (label, false, vec![below_top("Secret", "x")], ""),
        (
            "app=db",
            false,
            vec![Sample::new("x").selected().labelled("app", "db")],
            "Write `metadata.labels.app=db`",
        ),
    ] {
        let changes = json!({"kinds": ["configmaps"], "keep": keep, "delete_owners": owners});
        let mut world = World::of(samples);
        world.samples.push(Sample::new("top").selected());
        // Other kinds are listed without their bodies.
        let unselected = world
            .samples
            .iter_mut()
            .filter(|it| it.0.kind.kind == "Secret");
        unselected.for_each(|it| it.0.body = Value::Null);
        let found = refusal(changes, &world);
        assert!(
            found.contains(expected) && found.is_empty() == expected.is_empty(),
            "{found:?} for {keep}"
        );
    }
}

#[test]
fn an_unread_owner_leaves_a_protected_object_in_doubt() {
    let pod = Sample::of("Pod", "p")
        .protected()
        .owned_by(&["ReplicaSet/hidden"]);
    for (kind, plural, expected) in [
        ("Deployment", "deployments", true),
        ("Widget", "widgets", true),
        ("Fleet", "fleets", true),
        ("Secret", "secrets", false),
    ] {
        let world =
            World::of([Sample::of(kind, "top").selected(), pod.clone()]).forbidding("ReplicaSet");
        assert_eq!(
            refusal(json!({"kinds": [plural]}), &world).contains("could not be read"),
            expected,
            "{kind}"
        );
    }
}

#[test]
fn a_cluster_scoped_owner_keeps_a_protected_object_alive() {
    let (top, fleet) = (Sample::new("top").selected(), Sample::of("Fleet", "f"));
    let shared = Sample::new("x").protected().owned_by(&["top", "Fleet/f"]);
    let world = |fleet: Option<Sample>| {
        World::of(fleet.into_iter().chain([&top, &shared].map(Sample::clone)))
    };
    for (case, world, is_refused) in [
        ("alive", world(Some(fleet.clone())), false),
        ("gone", world(None), true),
        (
            "terminating",
            world(Some(fleet.clone().terminating())),
            true,
        ),
        ("forbidden", world(Some(fleet)).forbidding("Fleet"), true),
    ] {
        for dependents in [true, false] {
            let found = refusal(
                json!({"kinds": ["configmaps"], "dependents": dependents}),
                &world,
            );
            assert_eq!(!found.is_empty(), is_refused, "{case}: {found}");
        }
    }
}

#[test]
fn a_force_takes_nothing_that_must_stay_at_any_depth() {
    let chain = (1..100)
        .map(|depth| Sample::new(&format!("m{depth}")).owned_by(&[&format!("m{}", depth - 1)]));
    let stuck = |finalizers| {
        Sample::new("m0")
            .selected()
            .terminating()
            .finalizers(finalizers)
    };
    let last = || Sample::new("last").owned_by(&["m99"]);
    for (top, last, expected) in [
        (stuck(&["x"]), last(), None),
        (
            stuck(&["x"]),
            last().protected(),
            Some(Refusal::Dependent(MustStay::Protected)),
        ),
        (
            stuck(&["x"]),
            last().kept(),
            Some(Refusal::Dependent(MustStay::Kept)),
        ),
        (stuck(&["x", "orphan"]), last().protected(), None),
    ] {
        let world = World::of(chain.clone().chain([top, last]));
        for dependents in [true, false] {
            let (survey, snapshot) = world
                .survey(
                    &step(json!({"dependents": dependents})),
                    &History::default(),
                )
                .unwrap();
            let force = Write::Patch {
                merge: None,
                add: Vec::new(),
                remove: vec!["x".into()],
            };
            assert_eq!(
                survey
                    .gate
                    .permit(snapshot.object(&uid("m0")).unwrap(), force)
                    .err(),
                expected
            );
        }
    }
}

#[test]
fn only_what_a_survey_cleared_gets_a_permit() {
    let world = World::of([
        Sample::new("top").selected(),
        Sample::new("child").owned_by(&["top"]),
        Sample::new("stranger"),
    ]);
    let (survey, snapshot) = world
        .survey(&step(json!({"action": "delete"})), &History::default())
        .unwrap();
    let permit = |name, how| {
        survey
            .gate
            .permit(snapshot.object(&uid(name)).unwrap(), Write::Delete(how))
            .err()
    };
    assert_eq!(permit("top", Propagation::Background), None);
    for (name, how) in [
        ("top", Propagation::Foreground),
        ("child", Propagation::Background),
        ("stranger", Propagation::Background),
    ] {
        assert_eq!(permit(name, how), Some(Refusal::Unchecked), "{name}");
    }
    let since_protected = Sample::new("top").protected().0.object();
    assert!(
        survey
            .gate
            .permit(&since_protected, Write::Delete(Propagation::Background))
            .is_err()
    );
}
