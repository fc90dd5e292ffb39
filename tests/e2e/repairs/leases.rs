//! Repairs that outlive their run, or overlap with another's. Any run restores what it finds
//! abandoned, so these need a cluster of their own.

use super::fixtures::*;
use super::run::Run;
use crate::site::Site;
use crate::support::*;

const PATIENT: &str = "timeout: 60s, repair: [webhooks]";

struct Broken {
    cluster: Cluster,
    original: Value,
}

#[test]
fn a_repair_survives_other_runs_and_is_undone_after_a_kill() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let hook = webhook(
        &cluster,
        "dead.example.test",
        "default",
        "configmaps",
        &["DELETE"],
    );
    cluster.create(&configuration("dead", &[hook]))?;
    let original = settings(&cluster, CONFIGURATIONS, "dead")?;
    let broken = Broken { cluster, original };
    broken.parallel_runs()?;
    broken.killed_run()?;
    broken.run_on_another_machine()
}

#[test]
fn a_repair_is_undone_even_after_a_long_pause_for_throttling() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let site = Site::on(cluster, "paused")?;
    let (cluster, key) = (&site.cluster, site.key("a"));
    site.put("a", &[HOLD])?;
    let (name, operations) = ("dead.example.test", &["DELETE"]);
    let hook = webhook(cluster, name, &site.namespace, "configmaps", operations);
    cluster.create(&configuration("dead", &[hook]))?;
    until_refused(cluster, "DELETE", "configmaps", &key, "failed calling")?;
    let original = settings(cluster, CONFIGURATIONS, "dead")?;

    let proxy = FaultProxy::start(cluster)?;
    let steps = "steps: [{action: delete, kinds: [configmaps], timeout: 60s, repair: [webhooks]}]";
    let mut run = (site.run(steps)?.env("KUBECONFIG", proxy.kubeconfig()?)).spawn()?;
    until_terminating(cluster, "configmaps", &key)?;
    let is_edit = |it: &Call| it.is_write() && it.uri.contains("/dead");
    proxy.inject(Fault::Throttle(13), 1, is_edit);
    let release = json!({"metadata": {"finalizers": null}});
    cluster.patch("configmaps", &key, &release)?;
    run.succeeds()?.omits(&["still switched off"]);
    assert_eq!(proxy.faults().len(), 1);
    assert_eq!(settings(cluster, CONFIGURATIONS, "dead")?, original);
    Ok(())
}

impl Broken {
    fn is_restored(&self) -> Result<bool> {
        Ok(settings(&self.cluster, CONFIGURATIONS, "dead")? == self.original)
    }

    /// A run that has repaired the webhook, and now waits for [`Self::release`].
    fn repairing(&self, name: &str) -> Result<Run> {
        let (cluster, key) = (&self.cluster, format!("default/{name}"));
        cluster.create(&config_map("default", name, &[HOLD]))?;
        until_refused(cluster, "DELETE", "configmaps", &key, "failed calling")?;
        let run = self.deleting(name)?;
        until_terminating(cluster, "configmaps", &key)?;
        Ok(run)
    }

    fn deleting(&self, names: &str) -> Result<Run> {
        let step = format!(
            "action: delete, kinds: [configmaps], namespaces: [default], names: [{names}], order_by: wave"
        );
        Run::start(&self.cluster, PATIENT, &step)
    }

    fn release(&self, name: &str) -> Result<()> {
        let patch = json!({"metadata": {"finalizers": null}});
        let key = format!("default/{name}");
        self.cluster.patch("configmaps", &key, &patch).map(drop)
    }

    fn parallel_runs(&self) -> Result<()> {
        let cluster = &self.cluster;
        let first = self.repairing("first")?;

        cluster.create(&config_map("default", "brief", &[]))?;
        self.deleting("brief")?
            .succeeds()?
            .wrote_only_to(&["configmaps"]);
        assert!(!self.is_restored()?);

        // This one starts under the first run's repair, and needs its own once that has ended.
        let mut early = config_map("default", "early", &[HOLD]);
        early["metadata"]["annotations"] = json!({"wave": "1"});
        cluster.create(&early)?;
        cluster.create(&config_map("default", "late", &[]))?;
        let second = self.deleting("early, late")?;
        until_terminating(cluster, "configmaps", "default/early")?;
        self.release("first")?;
        first.succeeds()?;
        until_refused(
            cluster,
            "DELETE",
            "configmaps",
            "default/late",
            "failed calling",
        )?;
        self.release("early")?;
        assert_eq!(second.succeeds()?.repaired(), ["webhooks dead"]);
        assert!(self.is_restored()?);
        Ok(())
    }

    fn killed_run(&self) -> Result<()> {
        let mut killed = self.repairing("killed")?;
        killed.process.signal(Signal::KILL)?;
        killed.process.wait()?;
        assert!(!self.is_restored()?);

        let next = self.unrelated_run()?;
        next.mentions(&["restored the webhook dead.example.test"]);
        assert!(self.is_restored()?);
        Ok(())
    }

    /// Also pins the annotation's format, which later releases must read.
    fn run_on_another_machine(&self) -> Result<()> {
        let lease_until = |expiry: &str| {
            let ledger = json!({"dead.example.test": {
                "original": {"failurePolicy": "Fail", "timeoutSeconds": 7},
                "holders": {"elsewhere/1/0": expiry},
            }});
            json!({"op": "add", "path": "/metadata/annotations", "value": {"teardown/repair": ledger.to_string()}})
        };
        // It joins while this run holds the repair, and so is left to restore it.
        let run = self.repairing("joined")?;
        let patch = |edit| self.cluster.patch(CONFIGURATIONS, "dead", &json!([edit]));
        patch(lease_until("2999-01-01T00:00:00Z"))?;
        self.release("joined")?;
        run.succeeds()?;
        self.unrelated_run()?.omits(&["restored"]);
        let now = settings(&self.cluster, CONFIGURATIONS, "dead")?;
        assert_eq!(now["webhooks"][0]["failurePolicy"], "Ignore");

        patch(lease_until("2001-01-01T00:00:00Z"))?;
        self.unrelated_run()?.mentions(&["restored"]);
        assert!(self.is_restored()?);
        Ok(())
    }

    fn unrelated_run(&self) -> Result<Output> {
        let step = "kinds: [secrets], namespaces: [default]";
        Ok(Run::start(&self.cluster, "timeout: 5s", step)?
            .succeeds()?
            .output)
    }
}
