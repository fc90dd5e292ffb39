//! Whole steps on virtual time, while objects arrive at random: each ends within its bounds, tries
//! what it finds, and makes no request in a tight loop.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use super::{
    AfterSurvey, AtStall, Next, Purpose, Queue, Schedule, Situation, StepState, Task, at_stall,
};
use crate::cluster::{ApiError, Trouble};
use crate::model::Uid;
use crate::observe::Marker;
use crate::rules::select::{Matcher, Observed};
use crate::rules::testing::{SERVED, Sample, World, step};
use crate::rules::{CleanRules, Facts, PreparedStep};

const SEEDS: u64 = 400;
const TIMEOUT: Duration = Duration::from_secs(60);
const ROUND_TRIP: Duration = Duration::from_millis(20);
/// Streams go on for this long, as they would until the default deadline.
const HORIZON: Duration = Duration::from_secs(3600);

/// What becomes of an object once it is deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Deletion {
    Immediate,
    FinalizedAfter(Duration),
    HeldByHarmlessFinalizer,
    HeldForGood,
    Denied,
}

#[derive(Clone, Debug)]
struct Object {
    arrives: Duration,
    deletion: Deletion,
    /// A step watches only the lists in which it has found something.
    is_watched: bool,
    deleted_at: Option<Duration>,
    is_tried: bool,
}

#[derive(Debug, PartialEq)]
enum Ending {
    Done,
    Stalled,
    Stream,
}

struct Simulation<'a> {
    step: &'a PreparedStep,
    state: StepState<'a>,
    start: Instant,
    elapsed: Duration,
    /// The next to arrive is the last.
    coming: Vec<Object>,
    present: BTreeMap<Uid, Object>,
    /// How many objects have arrived, been deleted or gone.
    changes: usize,
    surveys: usize,
    writes: BTreeMap<Uid, Vec<Duration>>,
}

fn draw_objects(random: &mut fastrand::Rng) -> Vec<Object> {
    let mut between = |least: u64, most: u64| Duration::from_millis(random.u64(least..most));
    let mut times = vec![Duration::ZERO; 1 + between(0, 3).as_millis() as usize];
    // Some come just as the timeout falls, where the survey and the stall meet.
    let near_a_stall = TIMEOUT - Duration::from_millis(100) + between(0, 300);
    let (first, gap) = (between(0, 130_000), between(2_000, 150_000));
    match between(0, 5).as_millis() {
        0 => times.push(first),
        1 => times.push(near_a_stall),
        2 => times.extend([first; 6]),
        3 => times.extend([first, first + gap]),
        _ => times.extend(
            (0..)
                .map(|n| first + gap * n)
                .take_while(|it| *it < HORIZON),
        ),
    }
    let is_watched = random.bool();
    let object = |arrives| Object {
        arrives,
        deletion: match random.u8(0..8) {
            0 => Deletion::Immediate,
            1..=3 => Deletion::FinalizedAfter(Duration::from_millis(random.u64(0..50_000))),
            4 | 5 => Deletion::HeldByHarmlessFinalizer,
            6 => Deletion::HeldForGood,
            _ => Deletion::Denied,
        },
        is_watched: is_watched || arrives == Duration::ZERO,
        deleted_at: None,
        is_tried: false,
    };
    times.into_iter().rev().map(object).collect()
}

impl Object {
    fn sample(&self, uid: &Uid) -> Sample {
        let finalizers: &[_] = match self.deletion {
            Deletion::Immediate => &[],
            Deletion::HeldByHarmlessFinalizer => &["batch.kubernetes.io/job-tracking"],
            _ => &["service.kubernetes.io/load-balancer-cleanup"],
        };
        let sample = Sample::of("Service", &uid.0).with("spec", json!({"type": "LoadBalancer"}));
        let sample = sample.selected().finalizers(finalizers);
        match self.deleted_at {
            Some(_) => sample.terminating(),
            None => sample,
        }
    }

    fn goes_at(&self) -> Option<Duration> {
        match self.deletion {
            Deletion::Immediate => self.deleted_at,
            Deletion::FinalizedAfter(delay) => Some(self.deleted_at? + delay),
            _ => None,
        }
    }
}

impl Simulation<'_> {
    fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    /// The loop of `engine::step`, less its requests.
    fn run(&mut self) -> Ending {
        loop {
            assert!(self.elapsed < 8 * TIMEOUT, "it has not ended");
            let (began, before) = (self.now(), self.state.before_survey(None, self.now()));
            self.catch_up();
            (self.elapsed, self.surveys) = (self.elapsed + ROUND_TRIP, self.surveys + 1);
            assert!(
                self.surveys <= 10 + 2 * self.changes,
                "it surveys in a loop"
            );
            let world = World::of(self.present.iter().map(|(uid, it)| it.sample(uid)));
            let (survey, snapshot) = world
                .survey(self.step, &self.state.tracker.history)
                .unwrap();
            let times = (began, self.now());
            let (_, gone) = self.state.absorb(survey, snapshot, self.now());
            let (forces, settled_at) = match self.state.after_survey(before, gone, times) {
                Ok(AfterSurvey::Done(_)) => return Ending::Done,
                Ok(AfterSurvey::SurveyAgain) => continue,
                Ok(AfterSurvey::EndlessStream) | Err(_) => return Ending::Stream,
                Ok(AfterSurvey::Settling(until)) => (Vec::new(), Some(until)),
                Ok(AfterSurvey::Working) => (Vec::new(), None),
                Ok(AfterSurvey::Stalled) => match self.at_stall() {
                    AtStall::Force(uids) => (uids, None),
                    AtStall::Wait => (Vec::new(), None),
                    AtStall::EndlessStream => return Ending::Stream,
                    AtStall::Fail => return Ending::Stalled,
                },
            };
            let forces = forces
                .into_iter()
                .map(|uid| Task::new(uid, Purpose::Force, 0));
            let schedule = self.state.schedule(forces.collect(), settled_at, times);
            if self.work(schedule).is_none() {
                return Ending::Stream;
            }
        }
    }

    fn at_stall(&mut self) -> AtStall {
        let (untried, now) = (self.state.untried(), (self.now(), Timestamp::UNIX_EPOCH));
        let StepState { tracker, stall, .. } = &mut self.state;
        at_stall(tracker, untried, &self.step.policy, stall, None, now)
    }

    /// `None` if the selection would not settle.
    fn work(&mut self, mut schedule: Schedule) -> Option<()> {
        let facts = Facts::default();
        let matcher = Matcher::new(self.step, &facts, &SERVED).unwrap();
        loop {
            let now = self.now();
            for (uid, object) in self.catch_up().into_iter().filter(|(_, it)| it.is_watched) {
                let Sample(fetched) = object.sample(&uid);
                let observed = Observed::new(&fetched, matcher.mark(&fetched));
                match self.present.contains_key(&uid) {
                    true => self.state.observe(observed, &schedule, now).ok()?,
                    false => self.state.gone(&uid),
                }
            }
            self.state.note_progress(now);
            let situation = Situation {
                now,
                in_flight: 0,
                concurrency: 1,
                stall_due: self.state.stall.due(),
                wave: self.state.tracker.wave(),
                outdated: self.state.tracker.outdated,
                repair_pending: false,
                next_inspection: None,
                next_diagnosis: now + HORIZON,
                next_report: now + HORIZON,
            };
            match schedule.next(situation) {
                Next::Survey => {
                    // From the next survey on, their list is watched.
                    self.present
                        .values_mut()
                        .for_each(|it| it.is_watched = true);
                    return Some(());
                }
                Next::Write(task) => self.write(task, &mut schedule),
                Next::ResumeActions => schedule.queue = Queue::new(self.state.actions()),
                Next::Wait(until) => {
                    assert!(until > now, "it waits for the past");
                    let goes = self.present.values().filter_map(Object::goes_at);
                    let next = goes.chain(self.coming.last().map(|it| it.arrives));
                    self.elapsed = next
                        .fold(until - self.start, Duration::min)
                        .max(self.elapsed);
                }
                other => panic!("nothing calls for {other:?}"),
            }
        }
    }

    fn write(&mut self, task: Task, schedule: &mut Schedule) {
        if self.state.permit_for(&task, self.now()).is_none() {
            return;
        }
        self.elapsed += ROUND_TRIP;
        let now = self.now();
        self.writes
            .entry(task.uid.clone())
            .or_default()
            .push(self.elapsed);
        let Some(object) = self.present.get_mut(&task.uid) else {
            return self.state.gone(&task.uid);
        };
        object.is_tried = true;
        match (task.purpose, object.deletion) {
            (_, Deletion::Denied) => {
                let denial = ApiError::Foreign {
                    code: 500,
                    trouble: Trouble::ServerFault,
                    has_retry_after: false,
                };
                self.state.tracker.set_refusal(&task.uid, Some(denial));
                return StepState::retry(task, schedule, now);
            }
            (Purpose::Act, _) => object.deleted_at = Some(self.elapsed),
            (_, Deletion::HeldByHarmlessFinalizer) => object.deletion = Deletion::Immediate,
            (_, other) => panic!("it forced {other:?}"),
        }
        self.changes += 1;
        self.state.accepted(&task, now);
    }

    /// Lets objects arrive and go up to the present, and gives those that did.
    fn catch_up(&mut self) -> Vec<(Uid, Object)> {
        let (elapsed, mut changed) = (self.elapsed, Vec::new());
        while let Some(object) = self.coming.pop_if(|it| it.arrives <= elapsed) {
            let uid = Uid(format!("object-{}", self.coming.len()).into());
            self.present.insert(uid.clone(), object.clone());
            changed.push((uid, object));
        }
        let has_gone = |_: &Uid, it: &mut Object| it.goes_at().is_some_and(|at| at <= elapsed);
        changed.extend(self.present.extract_if(.., has_gone));
        self.changes += changed.len();
        changed
    }
}

#[test]
fn whatever_arrives_a_step_ends_within_its_bounds_and_never_spins() {
    let mut cleaning = CleanRules::for_tests(json!({}));
    (cleaning.only_looks, cleaning.cleaning.policy.timeout) = (false, TIMEOUT);
    let steps = [
        cleaning.into_step(),
        step(json!({"action": "delete", "timeout": "60s"})),
        step(json!({"action": "delete", "timeout": "60s", "settle": "20s"})),
    ];
    let mut endings = Vec::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let (step, start) = (&steps[seed as usize % steps.len()], Instant::now());
        let mut simulation = Simulation {
            step,
            state: StepState::new(step, None, start),
            start,
            elapsed: Duration::ZERO,
            coming: draw_objects(&mut fastrand::Rng::with_seed(seed)),
            present: BTreeMap::new(),
            changes: 0,
            surveys: 0,
            writes: BTreeMap::new(),
        };
        let ending = simulation.run();
        let mut left = simulation.present.values();
        match ending {
            Ending::Done => assert_eq!(left.len(), 0),
            Ending::Stalled => assert!(left.all(|it| it.is_tried), "{:?}", simulation.present),
            Ending::Stream => {}
        }
        for times in simulation.writes.values() {
            let is_spaced = |burst: &[Duration]| burst[30] - burst[0] > Duration::from_secs(1);
            assert!(times.windows(31).all(is_spaced), "it writes in a loop");
        }
        endings.push(ending);
    }
    for ending in [Ending::Done, Ending::Stalled, Ending::Stream] {
        let times = endings.iter().filter(|it| **it == ending).count();
        assert!(times >= 10, "only {times} seeds end as {ending:?}");
    }
}
