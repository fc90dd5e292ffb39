//! Puts a write that may leak into the stored report before it is sent, so that a run that is killed
//! still leaves its trace.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::time::{Instant, sleep};

use super::event::Event;
use super::recorder::Recorder;
use crate::model::Uid;
use crate::report::Repaired;
use crate::report::{Forced, Leak, Report};

/// Stores the report of a run that has not ended. The error is a sentence.
pub type Save<'a> = &'a (dyn Fn(&mut Report) -> Result<(), String> + Sync);

pub(super) struct WriteAhead<'a> {
    recorder: &'a Mutex<Recorder>,
    save: Save<'a>,
    state: Mutex<State>,
}

/// What one write adds to its step.
type Entries = (Vec<Forced>, Vec<Leak>, Vec<Repaired>);

#[derive(Default)]
struct State {
    /// The writes that have no answer yet.
    pending: HashMap<Uid, Entries>,
    saves: u64,
    last_save_took: Duration,
}

impl<'a> WriteAhead<'a> {
    pub fn new(recorder: &'a Mutex<Recorder>, save: Save<'a>) -> Self {
        Self {
            recorder,
            save,
            state: Mutex::default(),
        }
    }

    /// Returns once what the events force or leak is stored. Writes that come together share one save.
    pub async fn store(&self, uid: &Uid, events: &[Event]) -> Result<(), String> {
        let (mut forces, mut all_leaks, mut repairs) = (Vec::new(), Vec::new(), Vec::new());
        for event in events {
            match event {
                Event::Forced { forced, leaks } => {
                    forces.push(forced.clone());
                    all_leaks.extend_from_slice(leaks);
                }
                Event::PossibleLeak(leak) => all_leaks.push(leak.clone()),
                Event::Repaired(repaired) => repairs.push(repaired.clone()),
                _ => {}
            }
        }
        if forces.is_empty() && all_leaks.is_empty() && repairs.is_empty() {
            return Ok(());
        }
        let (saves, pause) = {
            let mut state = locked(&self.state);
            state
                .pending
                .insert(uid.clone(), (forces, all_leaks, repairs));
            (state.saves, state.last_save_took * 2)
        };
        sleep(pause).await;
        let state = &mut *locked(&self.state);
        match state.saves == saves {
            true => self.save_with(state),
            false => Ok(()),
        }
    }

    /// The write has been answered, and is in the report if it happened.
    pub fn settle(&self, uid: &Uid) {
        locked(&self.state).pending.remove(uid);
    }

    fn save_with(&self, state: &mut State) -> Result<(), String> {
        let (began, report) = (Instant::now(), &mut locked(self.recorder).report);
        let Some(step) = report.steps.last_mut() else {
            return Ok(());
        };
        let lengths = (
            step.forced.len(),
            step.possible_leaks.len(),
            step.repaired.len(),
        );
        for (forced, leaks, repairs) in state.pending.values() {
            step.repaired.extend_from_slice(repairs);
            step.forced.extend_from_slice(forced);
            step.possible_leaks.extend_from_slice(leaks);
        }
        let saved = (self.save)(report);
        if let Some(step) = report.steps.last_mut() {
            step.forced.truncate(lengths.0);
            step.possible_leaks.truncate(lengths.1);
            step.repaired.truncate(lengths.2);
        }
        state.last_save_took = began.elapsed();
        saved.inspect(|()| state.saves += 1)
    }
}
