use serde_json::{Value, json};

use super::*;
use crate::upgrade;

const GUARD: &str = "guard 0123456789ab of ns/release";

/// `Kind/name`. Its UID is its name.
fn object(path: &str) -> Value {
    let (kind, name) = path.split_once('/').unwrap();
    json!({"api_version": "v1", "kind": kind, "namespace": "ns", "name": name, "uid": name})
}

fn with(mut base: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    base.as_object_mut().unwrap().extend(more);
    base
}

fn step(more: Value) -> Value {
    let base = json!({"name": "delete it", "action": "delete", "outcome": "done", "deleted": [], "kept": [],
        "forced": [], "possible_leaks": [], "repaired": [], "blocking": []});
    with(base, more)
}

/// As 0.1.0 wrote it.
fn done(steps: &[Value]) -> Value {
    json!({"version": 1, "subject": "anchor 0123456789ab", "cluster_uid": "one", "outcome": "done", "steps": steps, "warnings": []})
}

fn blocked_step(path: &str) -> Value {
    let blocker = json!({"object": object(path), "holds_up": []});
    let blockage = json!({"why": "held", "evidence": [], "objects": [blocker]});
    step(json!({"outcome": "failed", "blocking": [blockage]}))
}

fn failed(steps: &[Value]) -> Value {
    with(done(steps), json!({"outcome": "failed"}))
}

fn leak(path: &str, ids: &[&str]) -> Value {
    json!({"object": object(path), "finalizer": "f", "what": "it", "cloud_ids": ids})
}

fn leaks(all: &[Value]) -> Value {
    done(&[step(json!({"possible_leaks": all}))])
}

fn left(reason: &str, path: &str, ids: Value) -> Value {
    let objects = json!([{"object": object(path), "cloud_ids": ids}]);
    let left = json!([{"reason": reason, "why": "left", "objects": objects}]);
    let more = json!({"id": "other", "subject": "guard g of ns/release", "left_behind": left});
    with(done(&[]), more)
}

/// A minute apart, and read in the opposite order.
fn merged(reports: &[Value]) -> Receipt {
    let stored = |(minute, report): (usize, &Value)| {
        let at = |second| format!("2030-01-01T00:{minute:02}:{second}Z");
        let times = json!({"started_at": at(10), "finished_at": at(20)});
        let text = with(times, report.clone()).to_string();
        (
            minute.to_string(),
            upgrade::report(text.as_bytes()).unwrap(),
        )
    };
    let reports: Vec<_> = reports.iter().enumerate().rev().map(stored).collect();
    merge(&reports, Vec::new())
}

#[test]
fn only_what_was_meant_to_stay_is_kept_on_purpose() {
    for (reason, why, expected) in [
        ("out_of_bounds", "a backup", true),
        ("data", "data is kept", true),
        ("protected", "teardown/protect is set", true),
        ("protected", "the teardown itself runs there", false),
        ("not_permitted", "unknown", false),
        ("needed", "an owner could not be read", false),
        ("abandoned", "stuck", false),
        ("of_a_later_release", "", false),
    ] {
        let mut report = left(reason, "Service/a", json!([]));
        report["left_behind"][0]["why"] = json!(why);
        let is_kept =
            |reports: &[Value]| merged(reports).clusters[0].may_bill[0].is_kept_on_purpose();
        assert_eq!(is_kept(&[report.clone()]), expected, "{reason}: {why}");
        assert!(!is_kept(&[leaks(&[leak("Service/a", &[])]), report]));
    }
}

/// The names in each entry.
fn listed(reports: &[Value]) -> Vec<String> {
    let names = |it: Thing| Vec::from_iter(it.objects.into_iter().map(|it| it.name)).join("+");
    let clusters = merged(reports).clusters.into_iter();
    clusters.flat_map(|it| it.may_bill).map(names).collect()
}

#[test]
fn a_blocker_is_cleaned_up_only_by_a_retry_that_would_have_seen_it() {
    let (a, passes) = (object("Service/a"), done(&[step(json!({}))]));
    let retry = |more| with(passes.clone(), more);
    let by_step = |more| done(&[step(more)]);
    let namespace = object("Namespace/ns");
    let repair = json!({"repair": "namespaces", "object": namespace, "detail": ""});
    let other_fails = step(json!({"name": "other", "outcome": "failed"}));
    let cases = [
        (passes.clone(), true),
        (
            retry(json!({"id": "0123456789ab", "subject": "anchor named"})),
            true,
        ),
        (failed(&[step(json!({})), other_fails]), true),
        (retry(json!({"id": "another"})), false),
        (retry(json!({"cluster_uid": "two"})), false),
        (retry(json!({"cluster_uid": null})), false),
        (retry(json!({"outcome": "failed"})), false),
        (retry(json!({"started_at": "2030-01-01T00:00:15Z"})), false),
        (retry(json!({"outcome": "skipped", "steps": []})), false),
        (retry(json!({"detached": [{"object": a}]})), false),
        (by_step(json!({"name": "delete something else"})), false),
        (by_step(json!({"outcome": "continued"})), false),
        (by_step(json!({"forced": [{"object": a}]})), false),
        (
            by_step(json!({"kept": [{"object": a, "reason": "protected"}]})),
            false,
        ),
        (by_step(json!({"repaired": [repair]})), false),
    ];
    for (later, is_gone) in cases {
        let found = listed(&[failed(&[blocked_step("Service/a")]), later.clone()]);
        assert_eq!(!found.contains(&"a".into()), is_gone, "{later}");
    }
    assert_eq!(
        listed(&[passes, failed(&[blocked_step("Service/a")])]),
        ["a"]
    );
}

#[test]
fn a_step_that_is_missing_or_vague_counts_only_where_it_is_derived() {
    let drain = || step(json!({"name": "drain"}));
    for (subject, name, retry, is_gone) in [
        (GUARD, "wait for the rest", vec![drain()], true),
        (GUARD, "wait for the rest", vec![], false),
        (GUARD, "mine", vec![step(json!({"name": "yours"}))], false),
        ("anchor 0123456789ab", "mine", vec![drain()], false),
        ("steps.yaml", "delete it", vec![step(json!({}))], true),
        (
            "recipe x",
            "x: a",
            vec![step(json!({"name": "x: a"}))],
            false,
        ),
        ("clean", "clean the cluster", vec![drain()], false),
    ] {
        let blocked = with(blocked_step("Service/a"), json!({"name": name}));
        let reports = [failed(&[drain(), blocked]), done(&retry)];
        let reports = reports.map(|it| with(it, json!({"subject": subject})));
        assert_eq!(listed(&reports).is_empty(), is_gone, "{subject} {name}");
    }
}

#[test]
fn what_was_left_goes_with_a_deletion_that_was_seen_through() {
    let deleting = |path: &str, more| step(with(json!({"deleted": [object(path)]}), more));
    let deletes = |path| done(&[deleting(path, json!({}))]);
    let service = || left("abandoned", "Service/a", json!([]));
    let claim = || left("claim", "PersistentVolumeClaim/a", json!([]));
    let claim_goes = || deleting("PersistentVolumeClaim/a", json!({}));
    let wait = |name| step(json!({"name": name, "action": "wait"}));
    let waits = wait("wait for persistentvolumes");
    let typed = |name, key| {
        let steps = [
            with(claim_goes(), json!({"key": "claims"})),
            with(wait(name), json!({"awaits_volumes_of": [key]})),
        ];
        with(done(&steps), json!({"provider_version": "0.2.0"}))
    };
    let interrupted = failed(&[deleting("Service/a", json!({"outcome": "interrupted"}))]);
    let forces = deleting(
        "Service/a",
        json!({"forced": [{"object": object("Service/a")}]}),
    );
    let spoke = json!([{"type": "cluster", "id": "spoke"}]);
    let volume = "PersistentVolume/a";
    let cases = [
        (vec![service(), deletes("Service/a")], true),
        (
            vec![service(), interrupted.clone(), done(&[step(json!({}))])],
            true,
        ),
        (vec![claim(), done(&[claim_goes(), waits])], true),
        (vec![claim(), done(&[claim_goes()])], false),
        (
            vec![
                claim(),
                done(&[claim_goes(), wait("wait for volumesnapshots")]),
            ],
            false,
        ),
        (
            vec![
                claim(),
                done(&[claim_goes(), wait("wait for pods in volumes-test")]),
            ],
            false,
        ),
        (vec![claim(), typed("volumes", "another")], false),
        (vec![claim(), typed("disks", "claims")], true),
        (vec![service(), interrupted.clone()], false),
        (vec![interrupted], false),
        (vec![deletes("Service/a"), service()], false),
        (vec![service(), deletes("Service/b")], false),
        (vec![service(), done(&[forces])], false),
        (
            vec![service(), with(service(), json!({"left_behind": []}))],
            false,
        ),
        (
            vec![left("data", volume, json!([])), deletes(volume)],
            false,
        ),
        (
            vec![left("out_of_bounds", "App/a", spoke), deletes("App/a")],
            false,
        ),
        (
            vec![leaks(&[leak("Service/a", &[])]), deletes("Service/a")],
            false,
        ),
    ];
    for (reports, is_gone) in cases {
        assert_eq!(listed(&reports).is_empty(), is_gone, "{}", json!(reports));
    }
}

#[test]
fn one_thing_is_listed_once() {
    let handle = json!([{"type": "volume_handle", "id": "disk"}]);
    let reports = [
        failed(&[blocked_step("Service/web")]),
        left("claim", "PersistentVolumeClaim/typed", handle),
        leaks(&[
            leak("PersistentVolume/of-typed", &["disk"]),
            leak("PersistentVolumeClaim/bound", &["static"]),
            leak("PersistentVolume/static", &["vol-1"]),
            leak("PersistentVolumeClaim/u", &[]),
            leak("PersistentVolume/pvc-u", &[]),
            leak("Service/web", &["lb.example"]),
            leak("Ingress/front", &["lb.example"]),
            leak("Bucket/b", &["shop"]),
            leak("Database/d", &["shop"]),
        ]),
        with(
            leaks(&[leak("Service/web", &["lb.example"])]),
            json!({"cluster_uid": "two"}),
        ),
    ];
    assert_eq!(
        listed(&reports),
        [
            "b",
            "d",
            "front+web",
            "of-typed+typed",
            "pvc-u+u",
            "static+bound",
            "web"
        ]
    );
    let receipt = json!(merged(&reports));
    assert_eq!(
        receipt["clusters"][0]["may_bill"][5]["cloud_ids"],
        json!([{"type": "volume_handle", "id": "vol-1", "note": "in the cluster's region",
            "commands": ["aws ec2 describe-volumes --volume-ids vol-1"]}])
    );
}

#[test]
fn only_what_is_known_to_be_free_is_left_out() {
    let kept = |path| {
        done(&[step(
            json!({"kept": [{"object": object(path), "reason": "x"}]}),
        )])
    };
    for (report, is_listed) in [
        (left("hook", "ServiceAccount/a", json!([])), false),
        (left("hook", "PersistentVolumeClaim/a", json!([])), true),
        (left("not-invented-yet", "ConfigMap/a", json!([])), true),
        (kept("ConfigMap/a"), false),
        (kept("PersistentVolume/a"), true),
    ] {
        assert_eq!(
            merged(std::slice::from_ref(&report)).clean,
            !is_listed,
            "{report}"
        );
    }
}

#[test]
fn a_receipt_is_clean_only_if_every_last_attempt_is_done() {
    let ended = |outcome| with(done(&[]), json!({"outcome": outcome}));
    let nowhere = |outcome| with(ended(outcome), json!({"cluster_uid": null}));
    let namesake = |id, outcome| with(ended(outcome), json!({"id": id, "subject": "anchor it"}));
    for (reports, is_clean) in [
        (vec![ended("failed"), ended("done")], true),
        (vec![nowhere("failed"), ended("done")], true),
        (vec![nowhere("done")], true),
        (vec![], false),
        (vec![ended("done"), ended("interrupted")], false),
        (vec![ended("failed"), nowhere("skipped")], false),
        (vec![ended("failed"), nowhere("done")], false),
        (vec![ended("continued")], false),
        (vec![ended("not-invented-yet")], false),
        (vec![namesake("a", "failed"), namesake("b", "done")], false),
    ] {
        assert_eq!(merged(&reports).clean, is_clean, "{}", json!(reports));
    }
}
