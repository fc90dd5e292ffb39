//! One fault at a time, through a proxy in front of the real API server.

mod races;
mod requests;
mod watches;

use crate::support::*;

/// Forced by default.
const HARMLESS: &str = "kueue.x-k8s.io/resource-in-use";
/// Never forced unless a plan permits it.
const HELD: &str = "teardown.test/held";
const ALWAYS: usize = usize::MAX;

/// ConfigMaps in a namespace of their own, seen through a proxy.
struct Scene {
    cluster: Cluster,
    namespace: String,
    proxy: FaultProxy,
}

impl Scene {
    fn new(objects: &[(&str, &[&str])]) -> Result<Self> {
        Self::on(Cluster::shared()?, objects)
    }

    fn on(cluster: Cluster, objects: &[(&str, &[&str])]) -> Result<Self> {
        let namespace = cluster.namespace("faults")?;
        for (name, finalizers) in objects {
            cluster.create(&config_map(&namespace, name, finalizers))?;
        }
        Ok(Self {
            proxy: FaultProxy::start(&cluster)?,
            cluster,
            namespace,
        })
    }

    /// Deletes the labelled ConfigMaps. `settings` adds to the step, or overrides it.
    fn run(&self, settings: Value) -> Result<Invocation> {
        let mut step = json!({
            "action": "delete", "kinds": ["configmaps"], "namespaces": [self.namespace],
            "labels": "doomed=yes", "dependents": false, "timeout": "60s",
        });
        for (name, value) in settings.as_object().into_iter().flatten() {
            step[name] = value.clone();
        }
        let run = Invocation::of(BINARY).args(["run", "-", "--yes", "--kubeconfig"]);
        Ok(run
            .arg(self.proxy.kubeconfig()?)
            .stdin(json!({ "steps": [step] }).to_string()))
    }

    fn left(&self) -> Result<Vec<String>> {
        self.cluster.names("configmaps", &self.namespace)
    }

    fn get(&self, name: &str) -> Result<Value> {
        let object = self
            .cluster
            .get("configmaps", &format!("{}/{name}", self.namespace))?;
        object.with_context(|| format!("{name} is gone"))
    }

    /// Lets the run reach its wait for `name`.
    fn until_waiting(&self, running: &mut Running, name: &str) -> Result<()> {
        running.until("it waits", || {
            Ok(self.get(name)?.is_terminating() && self.proxy.calls().iter().any(Call::is_watch))
        })
    }

    fn release(&self, name: &str, finalizer: &str) -> Result<()> {
        self.cluster.remove_finalizer(&self.get(name)?, finalizer)
    }

    fn forces(&self) -> Result<usize> {
        Ok(self
            .cluster
            .writes()?
            .iter()
            .filter(|write| write.patches_finalizers())
            .count())
    }
}

fn config_map(namespace: &str, name: &str, finalizers: &[&str]) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name, "finalizers": finalizers, "labels": { "doomed": "yes" } });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata })
}

fn is_list(call: &Call) -> bool {
    call.concerns("configmaps") && !call.is_watch() && !call.is_write()
}

fn is_discovery(call: &Call) -> bool {
    !call.uri.contains("/namespaces")
}

fn method(name: &'static str) -> impl Fn(&Call) -> bool {
    move |call| call.method == name
}
