//! The cluster that the seeds share: its users, its restarts, and the times when it was slow.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::scenario::Kind;
use crate::support::*;

/// How long a stopped API server is left so.
const DOWN: Duration = seconds(3);
/// A healthy control plane collects an orphan much sooner.
const SLOW: Duration = Duration::from_millis(150);

pub type Span = Range<Timestamp>;

pub struct World {
    pub cluster: Cluster,
    /// A step's timeout that should outlast a restart on this machine.
    pub patience: Duration,
    /// From when the API server was dead until the garbage collector worked again.
    restarts: Mutex<Vec<Span>>,
    lags: Arc<Mutex<Vec<Span>>>,
    _canary: Controller,
}

impl World {
    pub fn start() -> Result<Self> {
        // Installing the tools must not count as the time that a start takes.
        Tools::get()?;
        let began = Instant::now();
        let crds = Kind::ALL.into_iter().filter_map(Kind::crd);
        let cluster = Cluster::builder()
            .crds(crds.map(|crd| crd.definition()))
            .start()?;
        let patience = (began.elapsed() + DOWN + seconds(3)).min(seconds(45));
        cluster.apply(
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: limited}, rules: [
               {apiGroups: [''], resources: [namespaces], verbs: [get]},
               {apiGroups: ['', chaos.teardown.test], resources: [configmaps, widgets, gadgets], verbs: ['*']}]}",
        )?;
        cluster.apply(
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: limited},
              roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: limited},
              subjects: [{kind: Group, name: users}]}",
        )?;
        let probe = cluster.api_as(&cluster.new_user()?)?;
        eventually("the role is in force", || {
            Ok(probe.request("GET", "/api/v1/configmaps", None)?.status == 200)
        })?;
        let lags = Arc::<Mutex<Vec<Span>>>::default();
        Ok(Self {
            _canary: canary(&cluster, lags.clone()),
            cluster,
            patience,
            restarts: Mutex::default(),
            lags,
        })
    }

    /// Someone with an empty audit trail.
    pub fn user(&self, limited: bool) -> Result<User> {
        match limited {
            true => self.cluster.new_user(),
            false => Ok(self.cluster.with_new_provider()?.provider().clone()),
        }
    }

    pub fn restart(&self) -> Result<()> {
        self.cluster.stop_api_server();
        let down = Timestamp::now();
        sleep(DOWN);
        self.cluster.restart_api_server()?;
        // Left alone, the garbage collector may back off for half a minute.
        self.cluster.restart_controller_manager()?;
        self.restarts.lock().unwrap().push(down..Timestamp::now());
        Ok(())
    }

    pub fn restart_during(&self, run: &Span) -> Option<Span> {
        let restarts = self.restarts.lock().unwrap();
        restarts.iter().find(|it| run.contains(&it.start)).cloned()
    }

    /// The stretches in which the control plane was away or slow, once they are known up to `until`.
    pub fn lags(&self, until: Timestamp) -> Result<Vec<Span>> {
        let lags = || self.lags.lock().unwrap().clone();
        eventually("the canary has caught up", || {
            Ok(lags().last().is_some_and(|it| it.end >= until))
        })?;
        let mut slow = Vec::<Span>::new();
        for lag in lags().into_iter().filter(|it| it.start + SLOW < it.end) {
            match slow.last_mut() {
                Some(last) if lag.start < last.end + 2 * SLOW => last.end = lag.end,
                _ => slow.push(lag),
            }
        }
        slow.extend(self.restarts.lock().unwrap().iter().cloned());
        Ok(slow)
    }
}

/// Makes one orphan after another, and notes how long each takes to be collected.
fn canary(cluster: &Cluster, lags: Arc<Mutex<Vec<Span>>>) -> Controller {
    let owner =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent" });
    let metadata = json!({ "namespace": "default", "name": "canary", "ownerReferences": [owner] });
    let orphan = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata });
    let (mut since, mut is_made) = (None, false);
    Controller::start(cluster, move |view| {
        let began = *since.get_or_insert_with(Timestamp::now);
        if !std::mem::replace(&mut is_made, true) {
            view.create(&orphan)?;
            sleep(SLOW / 4);
        }
        if !view.exists("configmaps", "default/canary")? {
            lags.lock().unwrap().push(began..Timestamp::now());
            (since, is_made) = (None, false);
        }
        Ok(())
    })
}
