//! Objects whose status changes between each read and the write that follows it.

use crate::site::Site;
use crate::support::*;

const DELETE: &str = "steps: [{action: delete, kinds: [WIDGETS], labels: doomed=yes, dependents: false, timeout: 3s, force_finalizers: [example.test/hold]}]";

struct Hot {
    site: Site,
    proxy: FaultProxy,
    kind: String,
}

impl Hot {
    fn widget(finalizers: &[&str]) -> Result<Self> {
        let site = Site::new("hot")?;
        // The API server encodes these characters in its own way.
        let annotations = json!({"example.test/note": "<a> & \u{2028} é"});
        site.widget(
            "hot",
            json!({"finalizers": finalizers, "labels": {"doomed": "yes"}, "annotations": annotations, "spec": {"size": 1, "old": true}}),
        )?;
        Ok(Self {
            proxy: FaultProxy::start(&site.cluster)?,
            kind: site.crd.name(),
            site,
        })
    }

    fn kustomization(spec: Value) -> Result<Self> {
        let crd = Crd::new("kustomize.toolkit.fluxcd.io", "Kustomization");
        let builder = Cluster::builder().without_controller_manager();
        let site = Site::on(builder.crds([crd.definition()]).start()?, "hot")?;
        let mut object = crd.object(&site.key("hot"), &["finalizers.fluxcd.io"]);
        object["spec"] = spec;
        site.cluster.create(&object)?;
        Ok(Self {
            proxy: FaultProxy::start(&site.cluster)?,
            kind: crd.name(),
            site,
        })
    }

    /// Someone else's change, just ahead of the next matching request. Earlier ones come first.
    fn overtake(&self, matches: impl Fn(&Call) -> bool + Send + 'static, patch: Value) {
        let (cluster, kind) = (self.site.cluster.clone(), self.kind.clone());
        let key = self.site.key("hot");
        let change = move || cluster.patch(&kind, &key, &patch).map(drop);
        self.proxy.before(matches, change);
    }

    fn overtake_writes(&self, count: usize) {
        for beat in 0..count {
            let is_to_it = |call: &Call| call.is_write() && call.uri.ends_with("/hot");
            self.overtake(
                is_to_it,
                json!({"status": {"beat": fastrand::u32(..), "of": beat}}),
            );
        }
    }

    fn run(&self, steps: &str) -> Result<Output> {
        self.overtake_writes(100);
        let run = self.site.run(steps)?;
        run.env("KUBECONFIG", self.proxy.kubeconfig()?).run()
    }

    fn get(&self) -> Result<Option<Value>> {
        self.site.cluster.get(&self.kind, &self.site.key("hot"))
    }

    fn granted(&self) -> Result<Vec<Request>> {
        let mut writes = self.site.cluster.writes()?;
        writes.retain(|it| it.status < 300);
        Ok(writes)
    }
}

fn is_json_patch(call: &Call) -> bool {
    (call.headers.get("content-type")).is_some_and(|it| it == "application/json-patch+json")
}

#[test]
fn it_is_deleted_and_forced_by_its_uid_after_three_conflicts_each() -> Result<()> {
    let hot = Hot::widget(&[HOLD])?;
    let uid = hot.get()?.context("it exists")?.uid().to_owned();
    let output = hot.run(DELETE)?;
    assert_eq!((output.code, hot.get()?), (Some(0), None), "{output}");
    output.mentions(&["1 forced", "faster than a round trip"]);
    let writes = hot.site.cluster.writes()?;
    for verb in ["delete", "patch"] {
        let tries = Vec::from_iter(writes.iter().filter(|it| it.verb == verb));
        assert!(tries.iter().all(|it| it.body.to_string().contains(&uid)));
        let statuses = Vec::from_iter(tries.iter().map(|it| it.status));
        assert_eq!(statuses.get(..3), Some(&[409; 3][..]), "{verb}");
    }
    assert_eq!(hot.granted()?.len(), 2);
    Ok(())
}

#[test]
fn its_force_names_the_leak_with_no_second_read_ahead_of_the_write() -> Result<()> {
    const GUARDING: &str = "kubernetes.io/pvc-protection";
    let hot = Hot::widget(&[GUARDING])?;
    let volume = json!({"spec": {"volumeName": "pv-1"}});
    (hot.site.cluster).patch(&hot.kind, &hot.site.key("hot"), &volume)?;
    let output = hot.run(&DELETE.replace(HOLD, GUARDING))?;
    assert_eq!((output.code, hot.get()?), (Some(0), None), "{output}");
    let leaks = &hot.site.report()?["steps"][0]["possible_leaks"];
    assert_eq!(leaks[0]["cloud_ids"], json!(["pv-1"]), "{leaks}");
    let mut calls = hot.proxy.calls();
    calls.retain(|it| it.uri.ends_with("/hot"));
    let force = calls.iter().position(is_json_patch).context("no force")?;
    let before = calls[force - 2..force].iter().map(|it| &it.method);
    assert_eq!(Vec::from_iter(before), ["PATCH", "GET"]);
    Ok(())
}

#[test]
fn it_is_not_deleted_if_the_last_read_shows_it_protected_or_unselected() -> Result<()> {
    for metadata in [
        json!({"annotations": {"teardown/protect": "true"}}),
        json!({"labels": {"doomed": "no"}}),
    ] {
        let hot = Hot::widget(&[])?;
        hot.overtake_writes(2);
        hot.overtake(Call::is_write, json!({"metadata": metadata}));
        hot.proxy.inject(Fault::Stall, usize::MAX, Call::is_watch);
        let output = hot.run(DELETE)?;
        assert_eq!(output.code, Some(0), "{output}");
        assert!(
            hot.get()?.is_some() && hot.granted()?.is_empty(),
            "{metadata}"
        );
    }
    Ok(())
}

#[test]
fn a_force_spares_a_protection_or_a_finalizer_that_arrives_just_ahead_of_it() -> Result<()> {
    const THEIRS: &str = "example.test/theirs";
    for (finalizers, metadata, left) in [
        (
            &[HOLD][..],
            json!({"annotations": {"teardown/protect": "true"}}),
            &[HOLD][..],
        ),
        // Its owner has let go, and must not be given the finalizer back.
        (&[HOLD, THEIRS], json!({"finalizers": [HOLD]}), &[]),
    ] {
        let hot = Hot::widget(finalizers)?;
        hot.overtake(is_json_patch, json!({"metadata": metadata}));
        let output = hot.run(DELETE)?;
        let object = hot.get()?.unwrap_or_default();
        assert_eq!(object.finalizers(), left, "{output}");
        let writes = hot.site.cluster.writes()?;
        assert!(writes.iter().any(|it| it.status == 422), "{writes:#?}");
    }
    Ok(())
}

#[test]
fn it_is_patched_unless_it_stops_matching_just_ahead_of_the_patch() -> Result<()> {
    let steps = "steps: [{action: patch, kinds: [WIDGETS], labels: doomed=yes, fields: spec.size=1, timeout: 60s, add_finalizers: [example.test/hold], patch: '{\"spec\": {\"old\": null, \"new\": {\"a\": 1}}}'}]";
    for (change, is_patched) in [
        (json!({"status": {"phase": "Busy"}}), true),
        (json!({"spec": {"size": 2}}), false),
        (json!({"metadata": {"labels": {"doomed": "no"}}}), false),
    ] {
        let hot = Hot::widget(&[])?;
        hot.overtake(is_json_patch, change.clone());
        let output = hot.run(steps)?;
        assert_eq!(output.code, Some(0), "{output}");
        assert_eq!(hot.granted()?.len(), usize::from(is_patched), "{change}");
        if is_patched {
            let object = hot.get()?.context("it exists")?;
            assert_eq!(object["spec"], json!({"size": 1, "new": {"a": 1}}));
            assert_eq!(object.finalizers(), [HOLD]);
            assert_eq!(object["status"]["phase"], "Busy");
        }
    }
    Ok(())
}

#[test]
fn a_gitops_object_is_deleted_only_once_it_has_stayed_detached() -> Result<()> {
    let remote = json!({"prune": true, "kubeConfig": {"secretRef": {"name": "spoke"}}});
    let hot = Hot::kustomization(remote)?;
    hot.overtake_writes(200);
    let output = (hot.site.command(&["clean", "--data", "keep", "--yes"])?)
        .env("KUBECONFIG", hot.proxy.kubeconfig()?)
        .succeeds()?;
    assert_eq!(hot.get()?, None, "{output}");
    let granted = hot.granted()?;
    let [.., detach, delete] = &granted[..] else {
        bail!("{granted:#?}");
    };
    assert!(detach.patches_finalizers() && detach.body.to_string().contains("suspend"));
    assert!(detach.time + seconds(10) <= delete.time, "{granted:#?}");
    Ok(())
}

#[test]
fn a_gitops_object_that_is_resumed_just_ahead_of_its_delete_is_judged_again() -> Result<()> {
    let hot = Hot::kustomization(json!({"prune": true, "suspend": true}))?;
    let labels = json!({
        "kustomize.toolkit.fluxcd.io/name": "hot",
        "kustomize.toolkit.fluxcd.io/namespace": hot.site.namespace,
    });
    let protected = json!({"labels": labels, "annotations": {"teardown/protect": "true"}});
    hot.site.config_map("precious", protected)?;
    hot.overtake(Call::is_write, json!({"spec": {"suspend": false}}));
    let steps = "steps: [{action: delete, kinds: [kustomizations], timeout: 3s}]";
    (hot.site.run(steps)?)
        .env("KUBECONFIG", hot.proxy.kubeconfig()?)
        .fails()?
        .mentions(&["precious"]);
    let writes = hot.site.cluster.writes()?;
    assert_eq!(Vec::from_iter(writes.iter().map(|it| it.status)), [409]);
    Ok(())
}
