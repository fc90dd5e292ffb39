//! One seed on the cluster: makes its objects, runs the product, and gathers what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::history::{History, Release, Uids};
use super::scenario::{Kind, SERVED, Scenario, Step};
use super::world::World;
use crate::support::*;

pub struct Play<'a> {
    world: &'a World,
    pub scenario: Scenario,
    pub proxy: FaultProxy,
    user: User,
    uids: Uids,
    releases: Arc<Mutex<Vec<Release>>>,
    operator: Controller,
    files: Scratch,
}

pub struct Ran {
    started: Timestamp,
    ended: Timestamp,
    output: Output,
}

impl<'a> Play<'a> {
    pub fn prepare(world: &'a World, mut scenario: Scenario) -> Result<Self> {
        if scenario.restarts && scenario.outlasts {
            scenario.steps[0].timeout = world.patience;
        }
        let mut uids = Uids::new();
        for step in &scenario.steps {
            create(&world.cluster, step, &mut uids)?;
        }
        let proxy = FaultProxy::start(&world.cluster)?;
        proxy.inject_randomly(scenario.seed, scenario.fault_rate);
        let releases = Arc::<Mutex<Vec<Release>>>::default();
        Ok(Self {
            world,
            user: world.user(scenario.steps[0].limited)?,
            operator: operator(&world.cluster, &scenario, releases.clone()),
            scenario,
            proxy,
            uids,
            releases,
            files: Scratch::new("chaos")?,
        })
    }

    pub fn run(&self) -> Result<Ran> {
        let mut kubeconfig = self.proxy.kubeconfig_json();
        kubeconfig["users"][0]["user"]["token"] = self.user.token.clone().into();
        let files = &self.files;
        let binary = std::env::var("TEARDOWN_CHAOS_BINARY").unwrap_or(BINARY.into());
        let run = Invocation::of(binary)
            .args(["run", "--yes", "--connect-timeout", "3m"])
            .arg(files.write("plan.json", self.scenario.plan().to_string())?)
            .arg("--report")
            .arg(files.join("report.json"))
            .arg("--kubeconfig")
            .arg(files.write("kubeconfig", kubeconfig.to_string())?)
            .limit(seconds(400));
        let started = Timestamp::now();
        let output = run.run()?;
        Ok(Ran {
            started,
            ended: Timestamp::now(),
            output,
        })
    }

    /// The API server must be up.
    pub fn history(self, ran: Ran) -> Result<History> {
        drop(self.operator);
        let (cluster, output) = (&self.world.cluster, ran.output);
        let mut remaining = Vec::new();
        for (kind, namespace) in collections(&self.scenario) {
            remaining.extend(cluster.list(&kind, &namespace)?);
        }
        let report = std::fs::read(self.files.join("report.json"))
            .with_context(|| format!("no report:\n{output}"))?;
        let span = ran.started..ran.ended;
        let requests = cluster.requests_by(&self.user.name)?;
        let restart = self.world.restart_during(&span);
        let outage = restart.as_ref().map(|restart| {
            let mut times = requests.iter().map(|it| it.time);
            restart.start..times.find(|it| *it > restart.start).unwrap_or(ran.ended)
        });
        Ok(History {
            lags: self.world.lags(ran.ended)?,
            scenario: self.scenario,
            uids: self.uids,
            span,
            restart,
            outage,
            output,
            report: serde_json::from_slice(&report)?,
            calls: self.proxy.calls().len(),
            faults: self.proxy.faults(),
            writes: requests.into_iter().filter(Request::is_write).collect(),
            releases: self.releases.lock().unwrap().clone(),
            remaining,
        })
    }
}

fn create(cluster: &Cluster, step: &Step, uids: &mut Uids) -> Result<()> {
    for name in [step.home.clone(), step.away()] {
        cluster.create(
            &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }),
        )?;
    }
    let mut created = Vec::<Value>::new();
    for thing in &step.things {
        let any_crd = thing.kind.crd().unwrap_or(Crd::new("", "ConfigMap"));
        let mut object = any_crd.object(&thing.key(), &thing.finalizers);
        if thing.kind == Kind::ConfigMap {
            object["apiVersion"] = "v1".into();
        }
        let reference = |at: &usize| {
            let owner = &created[*at];
            json!({
                "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(),
                "uid": owner.uid(), "controller": thing.controller == Some(*at),
            })
        };
        let metadata = &mut object["metadata"];
        metadata["ownerReferences"] = thing.owners.iter().map(reference).collect();
        metadata["labels"] = json!({ "home": step.home, "tier": thing.tier, "precious": thing.precious.to_string() });
        if let Some(place) = thing.protection {
            metadata[place]["teardown/protect"] = "true".into();
        }
        let object = cluster.create(&object)?;
        uids.insert(thing.name.clone(), object.uid().to_owned());
        created.push(object);
        if thing.terminating {
            cluster.delete(&thing.kind.name(), &thing.key())?;
        }
    }
    Ok(())
}

/// Each kind and namespace that has objects.
fn collections(scenario: &Scenario) -> BTreeSet<(String, String)> {
    let things = scenario.steps.iter().flat_map(|step| &step.things);
    things
        .map(|it| (it.kind.name(), it.namespace.clone()))
        .collect()
}

/// Clears [`SERVED`] from each object once that has been terminating for the object's own delay.
fn operator(
    cluster: &Cluster,
    scenario: &Scenario,
    releases: Arc<Mutex<Vec<Release>>>,
) -> Controller {
    let collections = collections(scenario);
    let things = scenario.steps.iter().flat_map(|step| &step.things);
    let delays: BTreeMap<String, Duration> =
        things.map(|it| (it.name.clone(), it.cleanup)).collect();
    let mut due = BTreeMap::new();
    Controller::start(cluster, move |view| {
        for (kind, namespace) in &collections {
            for object in view.watched(kind, namespace)? {
                let (name, began) = (object.name().to_owned(), Timestamp::now());
                let is_waiting = object.is_terminating() && object.finalizers().contains(&SERVED);
                let Some(delay) = delays.get(&name).filter(|_| is_waiting) else {
                    continue;
                };
                if began < *due.entry(name.clone()).or_insert(began + *delay) {
                    continue;
                }
                let outcome = view.remove_finalizer(&object, SERVED);
                // A write that a restart cut off may have been made, unlike one that was refused.
                if !matches!(&outcome, Err(error) if format!("{error:#}").contains("status 4")) {
                    releases.lock().unwrap().push(Release {
                        name,
                        span: began..Timestamp::now(),
                        confirmed: outcome.is_ok(),
                    });
                }
                outcome?;
            }
        }
        Ok(())
    })
}
