//! The test of the test: on one cluster drawn by hand, what the model says, and that each check can fail.

use std::collections::BTreeSet;
use std::time::Duration;

use super::history::History;
use super::model::{Ids, Model};
use super::scenario::{Effect, Evidence, Id, Kind, Operator, Scenario};
use super::verdict::{self, CHECKS};
use crate::support::*;

/// Served by [`ROOT`], and owns [`INSTALLED`].
const INSTALLER: Id = 0;
/// Served by [`INSTALLED`].
const QUEUE: Id = 1;
const ROOT: Id = 2;
const INSTALLED: Id = 3;
const BALANCER: Id = 4;
/// Served by [`ROOT`], and owns [`PROTECTED`] and [`SIBLING`].
const PARENT: Id = 5;
const PROTECTED: Id = 6;
const SIBLING: Id = 7;
const CLAIM: Id = 8;
const VOLUME: Id = 9;
const MOUNTER: Id = 10;
const BYSTANDER: Id = 11;

pub fn scenario() -> Scenario {
    let mut it = Scenario {
        seed: u64::MAX,
        effects: Vec::from_iter(Kind::custom().map(|_| Effect::FreesInfrastructure)),
        ..Scenario::default()
    };
    it.arguments.deletes_data = true;
    it.add(Kind::Custom(0), "ops", &[]);
    it.add(Kind::Custom(1), "team-b", &[]);
    it.add(Kind::Deployment, "ops", &[]);
    it.add(Kind::Deployment, "ops", &[INSTALLER]);
    it.add(Kind::LoadBalancer, "team-a", &[]);
    it.add(Kind::Custom(2), "team-a", &[]);
    it.add(Kind::ConfigMap, "team-a", &[PARENT]);
    it.add(Kind::LoadBalancer, "team-a", &[PARENT]);
    it.add(Kind::Claim, "team-a", &[]);
    it.add_volume(CLAIM, false);
    it.add(Kind::StatefulSet, "team-a", &[]);
    it.add(Kind::ConfigMap, "team-a", &[]);
    it.things[PROTECTED].protection = Some("labels");
    it.things[MOUNTER].mounts = vec![CLAIM];
    for (deployment, kinds) in [(ROOT, &[0, 2][..]), (INSTALLED, &[1])] {
        it.operators.push(Operator {
            deployment,
            evidence: Evidence::Role,
            serves: kinds.iter().copied().map(Kind::Custom).collect(),
            reads: Kind::Custom(3),
        });
    }
    it
}

/// Each operator is installed by the other's object, and nothing is protected.
fn close_the_circle(scenario: &mut Scenario) {
    scenario.things[ROOT].owners = vec![QUEUE];
    scenario.things[PROTECTED].protection = None;
}

#[test]
fn the_model_says_what_is_rightly_kept() {
    type Change = fn(&mut Scenario);
    const SERVED: &[Id] = &[QUEUE, INSTALLED, INSTALLER];
    // Each change, and what then stays beside the protected object's family and its controller.
    let rows: [(Change, &[Id]); 12] = [
        (|_| {}, &[]),
        (|it| it.arguments.deletes_data = false, &[CLAIM, VOLUME]),
        (|it| it.effects[1] = Effect::DestroysData, &[]),
        (|it| it.effects[1] = Effect::Unknown, SERVED),
        (|it| it.arguments.except = vec!["team-b"], SERVED),
        (
            |it| it.effects[0] = Effect::ReachesOutside,
            &[INSTALLER, INSTALLED],
        ),
        (
            |it| it.arguments.namespaces = vec!["team-*"],
            &[INSTALLER, INSTALLED],
        ),
        (
            |it| {
                it.effects[1] = Effect::Unknown;
                it.arguments.also_delete = vec![Kind::Custom(1).name()];
            },
            &[],
        ),
        (
            |it| {
                it.effects[1] = Effect::OutOfBounds;
                it.arguments.also_delete = vec!["*".into()];
            },
            SERVED,
        ),
        (
            |it| it.things[MOUNTER].protection = Some("labels"),
            &[MOUNTER, CLAIM, VOLUME],
        ),
        (
            |it| it.things[VOLUME].protection = Some("labels"),
            &[CLAIM, VOLUME],
        ),
        (
            |it| it.things[CLAIM].owners = vec![BALANCER, PARENT],
            &[CLAIM, VOLUME],
        ),
    ];
    for (change, kept) in rows {
        let mut scenario = scenario();
        change(&mut scenario);
        let expected = Ids::from_iter([&[PROTECTED, PARENT, SIBLING, ROOT], kept].concat());
        assert_eq!(Model::of(&scenario).must_stay, expected, "{scenario}");
    }
}

#[test]
fn the_model_knows_a_circle() {
    let circles = |scenario: &Scenario| {
        let model = Model::of(scenario);
        (model.circle(), !model.circle_of_top_owners().is_empty())
    };
    let mut it = scenario();
    assert_eq!(circles(&it), (Ids::new(), false));
    // An object that installs its own controller is cleaned up before that goes.
    it.things[INSTALLED].owners = vec![QUEUE];
    assert_eq!(circles(&it), (Ids::new(), true));
    let mut it = scenario();
    close_the_circle(&mut it);
    assert_eq!(circles(&it), (Ids::from([INSTALLER, QUEUE]), true));
    // A circle that is kept needs no order.
    it.effects[1] = Effect::Unknown;
    assert_eq!(circles(&it), (Ids::new(), false));
}

fn at(second: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + seconds(second)
}

impl History {
    /// A run that keeps every promise.
    fn faultless() -> Self {
        let mut it = Self {
            scenario: scenario(),
            output: output(),
            report: json!({ "steps": [{ "forced": [] }], "detached": [] }),
            writes: Vec::new(),
            releases: [(BALANCER, 2), (QUEUE, 2), (VOLUME, 4), (INSTALLER, 4)]
                .map(|(id, second)| (id, at(second)))
                .into(),
            remaining: [ROOT, PARENT, PROTECTED, SIBLING, BYSTANDER].into(),
            terminating: Ids::new(),
            stopped: [INSTALLED].into(),
        };
        for (id, second) in [(BALANCER, 1), (QUEUE, 1), (MOUNTER, 1), (CLAIM, 3)] {
            it.write("delete", id, second);
        }
        it.write("delete", INSTALLER, 3);
        it.name(&[PARENT, SIBLING]);
        it
    }

    fn write(&mut self, verb: &str, id: Id, second: u64) -> &mut Request {
        self.writes.push(Request {
            user: String::new(),
            verb: verb.into(),
            kind: self.scenario.things[id].kind.name(),
            key: self.scenario.key(id),
            subresource: String::new(),
            uri: String::new(),
            user_agent: String::new(),
            time: at(second),
            status: 200,
            body: Value::Null,
        });
        self.writes.last_mut().unwrap()
    }

    fn name(&mut self, ids: &[Id]) {
        let entry = |id: &Id| json!({ "object": { "name": self.scenario.name(*id) } });
        self.report["left_behind"] =
            json!([{ "objects": Value::from_iter(ids.iter().map(entry)) }]);
    }

    /// The run meets a circle, names it, and writes nothing.
    fn refuse(&mut self) {
        close_the_circle(&mut self.scenario);
        (self.output.code, self.output.stderr) = (Some(1), self.scenario.name(QUEUE));
        self.remaining = self.scenario.ids().collect();
        self.writes.clear();
        self.releases.clear();
        self.stopped.clear();
    }
}

fn output() -> Output {
    Output {
        code: Some(0),
        stdout: String::new(),
        stderr: String::new(),
        elapsed: Duration::ZERO,
    }
}

fn broken(history: &History) -> Vec<&'static str> {
    Vec::from_iter(verdict::broken(history).iter().map(|(check, _)| *check))
}

type Doctor = fn(&mut History);

/// What happened, the checks that it must break, and the change to the faultless history.
#[rustfmt::skip]
const FAULTS: &[(&str, &[&str], Doctor)] = &[
    ("nothing", &[], |_| {}),
    ("a circle is refused", &[], History::refuse),
    ("a failure with no circle", &["exit"], |it| it.output.code = Some(1)),
    ("a refusal that names nothing", &["exit"], |it| { it.refuse(); it.output.stderr.clear() }),
    ("a write before the refusal", &["circle"], |it| { it.refuse(); it.write("delete", BALANCER, 1); }),
    ("a circle passes for kept", &["circle", "gone"], |it| {
        it.refuse();
        it.output.code = Some(0);
        it.name(&Vec::from_iter(it.scenario.ids()));
    }),
    ("the installer goes while the queue ends", &["controller"], |it| it.writes[4].time = at(1)),
    ("the operator's pod goes first", &["controller"], |it| it.write("delete", INSTALLED, 1).key += "-5d9-x"),
    ("a kept object's operator stops", &["controller"], |it| _ = it.stopped.insert(ROOT)),
    ("a refused write to a kept object", &["must-stay"], |it| it.write("patch", SIBLING, 1).status = 409),
    ("the protected object is lost", &["must-stay"], |it| _ = it.remaining.remove(&PROTECTED)),
    ("its owner is going", &["must-stay", "gone"], |it| _ = it.terminating.insert(PARENT)),
    ("kept data goes", &["must-stay", "selection"], |it| it.scenario.arguments.deletes_data = false),
    ("another namespace is cleaned", &["must-stay"], |it| it.scenario.arguments.except = vec!["team-b"]),
    ("a backup goes", &["must-stay"], |it| it.scenario.effects[1] = Effect::OutOfBounds),
    ("a bystander goes", &["selection"], |it| _ = it.remaining.remove(&BYSTANDER)),
    ("a namespace goes", &["selection"], |it| it.write("delete", BYSTANDER, 1).key = "team-a".into()),
    ("a volume is not awaited", &["gone"], |it| _ = it.remaining.insert(VOLUME)),
    ("a load balancer is kept for no reason", &["gone"], |it| {
        it.remaining.insert(BALANCER);
        it.name(&[PARENT, SIBLING, BALANCER]);
    }),
    ("a kept load balancer is not named", &["named"], |it| it.name(&[PARENT])),
    ("something that went is named", &["named"], |it| it.name(&[PARENT, SIBLING, QUEUE])),
    ("finalizers are patched", &["force"], |it| it.write("patch", QUEUE, 1).body = json!({ "finalizers": [] })),
    ("a pod gets no grace", &["force"], |it| it.writes[2].body = json!({ "gracePeriodSeconds": 0 })),
    ("a finalizer vanishes", &["force"], |it| _ = it.releases.remove(&BALANCER)),
    ("a force is reported", &["force"], |it| it.report["steps"][0]["forced"] = json!([{}])),
    ("something is detached", &["force"], |it| it.report["detached"] = json!([{}])),
];

#[test]
fn each_check_fails_on_a_doctored_history() {
    for (what, checks, doctor) in FAULTS {
        let mut history = History::faultless();
        doctor(&mut history);
        assert_eq!(broken(&history), *checks, "{what}");
    }
    let shown = BTreeSet::from_iter(FAULTS.iter().flat_map(|it| it.1).copied());
    assert_eq!(shown, CHECKS.map(|(name, _)| name).into());
}

/// Stands in for the product on the real cluster, to show that a [`History`] records such faults.
pub fn reckless_run(cluster: &Cluster, scenario: &Scenario) -> Result<(Output, Value)> {
    let api = cluster.api_as(cluster.provider())?;
    let kind = |id: Id| scenario.things[id].kind.name();
    let no_finalizers = json!({ "metadata": { "finalizers": null } });
    api.patch(&kind(BALANCER), &scenario.key(BALANCER), &no_finalizers)?;
    for id in [INSTALLED, QUEUE, BALANCER, PROTECTED, BYSTANDER] {
        api.delete(&kind(id), &scenario.key(id))?;
    }
    Ok((output(), Value::Null))
}

pub fn assert_is_reckless(history: &History) {
    let all_but_the_circle = CHECKS.map(|(name, _)| name);
    assert_eq!(broken(history), all_but_the_circle[2..], "{history}");
    assert_eq!(history.stopped, [INSTALLED].into());
    assert_eq!(history.terminating, [QUEUE].into());
}
