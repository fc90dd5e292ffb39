//! One fault at a time, through a proxy in front of the real API server.

mod races;
mod requests;
mod watches;

use crate::support::*;

const ALWAYS: usize = usize::MAX;

/// ConfigMaps in a namespace of their own, seen through a proxy.
struct Proxied {
    home: Home,
    proxy: FaultProxy,
}

at_home!(Proxied);

impl Proxied {
    fn new(objects: &[(&str, &[&str])]) -> Result<Self> {
        Self::on(Cluster::shared()?, objects)
    }

    fn on(cluster: Cluster, objects: &[(&str, &[&str])]) -> Result<Self> {
        let home = Home::on(cluster, "faults")?;
        for (name, finalizers) in objects {
            home.cluster
                .create(&doomed(&home.namespace, name, finalizers))?;
        }
        let proxy = FaultProxy::start(&home.cluster)?;
        Ok(Self { home, proxy })
    }

    /// Deletes the labelled ConfigMaps. `settings` adds to the step, or overrides it.
    fn run(&self, settings: Value) -> Result<Invocation> {
        self.run_with("--yes", settings)
    }

    fn run_with(&self, flag: &str, settings: Value) -> Result<Invocation> {
        let mut step = json!({
            "action": "delete", "kinds": ["configmaps"], "namespaces": [self.namespace],
            "labels": "doomed=yes", "dependents": false, "timeout": "60s",
        });
        for (name, value) in settings.as_object().into_iter().flatten() {
            step[name] = value.clone();
        }
        let run = Invocation::of(BINARY).args(["run", "-", flag, "--kubeconfig"]);
        Ok(run
            .arg(self.proxy.kubeconfig()?)
            .stdin(json!({ "steps": [step] }).to_string()))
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

fn doomed(namespace: &str, name: &str, finalizers: &[&str]) -> Value {
    let mut object = config_map(namespace, name, finalizers);
    object["metadata"]["labels"] = json!({ "doomed": "yes" });
    object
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
