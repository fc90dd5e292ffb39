use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::{Audience, *};
use crate::cluster::{ApiError, Trouble};
use crate::config::{Action, Policy};
use crate::observe::volumes::Volume;
use crate::rules::explain::proof::{LASTING, Proof};
use crate::rules::explain::*;
use crate::rules::progress::Tracker;
use crate::rules::testing::{Sample, step, tracking, uid};

const MANY: usize = 5000;

fn explained(tracker: &Tracker) -> Vec<Blockage> {
    let step = Step::new(Action::Wait, Vec::new(), Policy::default());
    blockages(causes(tracker, &step), &step, Audience::Teardown)
}

fn sizes(tracker: &Tracker) -> Vec<usize> {
    explained(tracker)
        .iter()
        .map(|it| it.objects.len())
        .collect()
}

fn names() -> impl Iterator<Item = String> {
    (0..MANY).map(|number| format!("object-{number}"))
}

#[test]
fn thousands_under_one_finalizer_are_one_blockage() {
    let child = |name: String| {
        let child = Sample::new(&name).owned_by(&["top"]);
        child.terminating().finalizers(&["example.com/x"])
    };
    let top = Sample::new("top").selected().terminating();
    assert_eq!(sizes(&tracking(names().map(child).chain([top]))), [MANY]);
}

#[test]
fn refusals_that_differ_only_in_names_and_numbers_are_one_blockage() {
    let mut tracker = tracking(names().map(|name| Sample::new(&name).selected()));
    for (number, name) in names().enumerate() {
        let message = match number {
            0 => "denied: another reason".into(),
            _ => format!("denied: home/{name} is used by {number} others"),
        };
        let (code, trouble) = (400, Trouble::Denied);
        let refusal = ApiError::Status {
            code,
            message,
            trouble,
            has_retry_after: false,
        };
        tracker.set_refusal(&uid(&name), Some(refusal));
    }
    assert_eq!(sizes(&tracker), [1, MANY - 1]);
    assert!(
        explained(&tracker)[1]
            .why
            .ends_with("home/object-1 is used by 1 others")
    );
}

#[test]
fn claims_in_use_by_different_pods_are_one_blockage() {
    let claim = |name: String| {
        let claim = Sample::of("PersistentVolumeClaim", &name);
        claim.within("home").selected().terminating()
    };
    let mut tracker = tracking(names().map(claim));
    for name in names() {
        let pod = Sample::of("Pod", &name).within("home").observed();
        tracker
            .claims_in_use
            .insert(uid(&name), Some(Arc::clone(&pod.object.id)));
    }
    assert_eq!(sizes(&tracker), [MANY]);
    assert_eq!(
        explained(&tracker)[0].evidence,
        ["it is in use by Pod home/object-0"]
    );
}

#[test]
fn a_cause_is_proven_only_if_nothing_permitted_can_help() {
    let now = Timestamp::UNIX_EPOCH + LASTING * 10;
    let not_ready = |since, is_out_of_service| {
        Some(NodeState::NotReady {
            since: Some(since),
            is_out_of_service,
        })
    };
    let on = |node| Evidence {
        node,
        awaits_kubelet: true,
        ..Evidence::default()
    };
    let controller = |is_dead, is_missing| Evidence {
        controller_is_dead: Some(is_dead),
        controller_is_missing: is_missing,
        ..Evidence::default()
    };
    let pod = || Sample::of("Pod", "pod").selected().terminating();
    let held = || {
        Sample::new("held")
            .selected()
            .terminating()
            .finalizers(&["example.com/x"])
    };
    let (plain, named) = (json!({}), json!({"controller": "home/operator"}));
    let (repairs, forces) = (
        json!({"repair": ["dead_node_pods"]}),
        json!({"controller": "home/operator", "force_finalizers": ["*"]}),
    );
    let long_ago = now - LASTING;
    for (arguments, samples, evidence, expected) in [
        (
            &plain,
            vec![pod()],
            on(not_ready(long_ago, false)),
            Some(Proof::Lasted),
        ),
        (
            &plain,
            vec![pod().finalizers(&["batch.kubernetes.io/job-tracking"])],
            on(not_ready(long_ago, false)),
            Some(Proof::Lasted),
        ),
        (
            &plain,
            vec![pod()],
            on(not_ready(now, false)),
            Some(Proof::IfItLasts),
        ),
        (
            &plain,
            vec![pod()],
            on(not_ready(long_ago, true)),
            Some(Proof::AfterTimeout),
        ),
        (
            &plain,
            vec![pod()],
            on(Some(NodeState::Gone)),
            Some(Proof::AfterTimeout),
        ),
        (&plain, vec![pod()], on(Some(NodeState::Ready)), None),
        (&plain, vec![pod()], on(None), None),
        (&repairs, vec![pod()], on(not_ready(long_ago, false)), None),
        (
            &named,
            vec![pod(), held()],
            Evidence {
                controller_is_dead: Some(false),
                ..on(None)
            },
            None,
        ),
        (
            &named,
            vec![held()],
            controller(true, true),
            Some(Proof::IfItLasts),
        ),
        (
            &named,
            vec![held()],
            controller(true, false),
            Some(Proof::AfterTimeout),
        ),
        (&named, vec![held()], controller(false, false), None),
        (&forces, vec![held()], controller(true, true), None),
        (&plain, vec![held()], controller(true, true), None),
    ] {
        let step = step(arguments.clone());
        let mut causes = causes(&tracking(samples), &step);
        causes
            .iter_mut()
            .for_each(|it| it.evidence = evidence.clone());
        assert_eq!(
            proof(&causes, &step, now),
            expected,
            "{arguments} {:?}",
            evidence.node
        );
        assert!(expected.is_none() || may_be_proven(&causes, &step));
    }
}

#[test]
fn a_container_blames_what_it_contains_before_its_conditions_do() {
    let namespace = || Sample::of("Namespace", "home").selected().terminating();
    let held = || Sample::of("Widget", "w").finalizers(&["example.com/x"]);
    let crd = Sample::of("CustomResourceDefinition", "widgets.example.com")
        .finalizers(&["customresourcecleanup.apiextensions.k8s.io"]);
    for samples in [
        vec![namespace(), held()],
        // The instance is in the chain of its namespace, and not of its CRD.
        vec![
            namespace(),
            held().terminating(),
            crd.selected().terminating(),
        ],
    ] {
        let all = explained(&tracking(samples));
        assert!(!all.is_empty());
        for it in all {
            assert_eq!(it.remedy.force_finalizers, ["example.com/x"], "{it:?}");
            assert_eq!(it.remedy.repair, [], "{it:?}");
            assert!(!it.next_step.contains("kube-controller-manager"), "{it:?}");
        }
    }
}

#[test]
fn the_advice_follows_the_evidence() {
    let operator = || "home/operator".parse().unwrap();
    let served_by = |server| Evidence {
        server: Some(server),
        ..Evidence::default()
    };
    let found = |is_running| {
        served_by(Server::Found {
            workloads: vec![operator()],
            is_running,
            is_certain: true,
        })
    };
    let held = || Symptom::Finalizers {
        finalizers: vec![("example.com/x".into(), crate::config::Permission::NotListed)],
        refusal: None,
    };
    let on_gone_node = || Evidence {
        node: Some(NodeState::Gone),
        awaits_kubelet: true,
        ..found(true)
    };
    let released = || Evidence {
        volume: Some(Volume {
            driver: Some("disk.example.com".into()),
            is_csi: true,
            awaits_reclaim: true,
        }),
        ..found(false)
    };
    let empty = |is_recent| {
        let (has_stuck_contents, evidence) = (false, Evidence::default());
        (
            Symptom::Namespace { has_stuck_contents },
            Evidence {
                is_recent,
                ..evidence
            },
        )
    };
    let (more_time, pods) = ("TEARDOWN_TIMEOUT=10m", "TEARDOWN_REPAIR=dead_node_pods");
    for ((symptom, evidence), says, omits) in [
        ((held(), found(true)), more_time, "back"),
        (
            (held(), found(false)),
            "bring home/operator back",
            more_time,
        ),
        (
            (held(), served_by(Server::Uninstalled(operator()))),
            "is uninstalled",
            more_time,
        ),
        ((held(), on_gone_node()), pods, more_time),
        ((Symptom::NotCollected, on_gone_node()), pods, more_time),
        (
            (Symptom::NotCollected, released()),
            "driver disk.example.com",
            "collector",
        ),
        (
            (Symptom::NotDeleted, released()),
            "bring home/operator back",
            "nothing has asked",
        ),
        (empty(true), more_time, "TEARDOWN_REPAIR"),
        (empty(false), "TEARDOWN_REPAIR=namespaces", more_time),
    ] {
        let step = Step::new(Action::Wait, Vec::new(), Policy::default());
        let cause = Cause {
            symptom,
            objects: Vec::new(),
            evidence,
        };
        let it = blockages(vec![cause], &step, Audience::Teardown).remove(0);
        let text = format!("{} {}", it.why, it.next_step);
        assert!(text.contains(says) && !text.contains(omits), "{text}");
        assert_eq!(
            it.remedy.repair.is_empty(),
            !text.contains("TEARDOWN_REPAIR")
        );
    }
}
