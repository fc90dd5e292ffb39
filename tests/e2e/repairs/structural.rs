//! Kubernetes' own finalizers are never forced. The objects that hold them get the policy.

use super::fixtures::*;
use super::run::{Ended, Run};
use crate::support::*;

const EVERYTHING: &str = "timeout: 1s, force_finalizers: ['*']";

/// Asserts that force went to this object and no other.
#[track_caller]
fn forced_only(ended: &Ended, key: &str) {
    let edits = ended.writes.iter().filter(|it| it.verb != "delete");
    let mut keys: Vec<_> = edits.map(|it| it.key.as_str()).collect();
    keys.dedup();
    assert_eq!(keys, [key], "{}", ended.output);
}

#[test]
fn foreground_deletion_is_left_to_the_garbage_collector() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("foreground")?;
    let top = cluster.create(&config_map(&namespace, "top", &[]))?;
    let middle = cluster.create(&owned(config_map(&namespace, "middle", &[]), &top))?;
    cluster.create(&owned(config_map(&namespace, "leaf", &[HOLD]), &middle))?;
    let step = format!(
        "action: delete, propagation: foreground, dependents: false, kinds: [configmaps], \
         namespaces: [{namespace}], names: [top]"
    );
    let policy = "timeout: 4s, force_finalizers: ['*']";
    let ended = Run::start(&cluster, policy, &step)?.succeeds()?;
    forced_only(&ended, &format!("{namespace}/leaf"));
    assert!(cluster.list("configmaps", &namespace)?.is_empty());
    Ok(())
}

#[test]
fn a_definition_goes_once_its_instances_are_forced() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (namespace, things) = (cluster.namespace("cleanup")?, cluster.crd("Thing")?);
    let key = format!("{namespace}/held");
    cluster.create(&things.object(&key, &[HOLD]))?;
    // The API server has few workers for this, and other tests' definitions may hold them.
    cluster.delete(
        "customresourcedefinitions.apiextensions.k8s.io",
        &things.name(),
    )?;
    until_terminating(&cluster, &things.name(), &key)?;
    let step = format!("action: delete, kinds: [crd], names: [{}]", things.name());
    forced_only(&Run::start(&cluster, EVERYTHING, &step)?.succeeds()?, &key);

    // A stranded instance would come back with its definition.
    cluster.apply_json(&things.definition())?;
    assert!(cluster.list(&things.name(), "")?.is_empty());
    Ok(())
}

#[test]
fn a_namespace_goes_once_its_contents_are_forced() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("contents")?;
    let key = format!("{namespace}/held");
    cluster.create(&config_map(&namespace, "held", &[HOLD]))?;
    cluster.delete("namespaces", &namespace)?;
    until_terminating(&cluster, "configmaps", &key)?;
    let step = format!("kinds: [namespaces], names: [{namespace}]");
    forced_only(&Run::start(&cluster, EVERYTHING, &step)?.succeeds()?, &key);
    assert!(!cluster.exists("namespaces", &namespace)?);
    Ok(())
}

#[test]
fn a_claim_is_not_forced_from_under_its_pod() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("claim")?;
    let user = format!("{namespace}/user");
    claim_in_use(&cluster, &namespace, &unique("gone"))?;
    let step = format!("action: delete, kinds: [pvc], namespaces: [{namespace}]");
    let in_use = Run::start(&cluster, EVERYTHING, &step)?.fails()?;
    assert_eq!(
        in_use
            .wrote_only_to(&["persistentvolumeclaims"])
            .writes
            .len(),
        1
    );
    in_use
        .output
        .mentions(&[&format!("Pod {user}"), "never forced"]);

    cluster.patch("pods", &user, &json!({"metadata": {"finalizers": [HOLD]}}))?;
    cluster.delete("pods", &user)?;
    let policy = "timeout: 3s, force_finalizers: ['*'], repair: [dead_node_pods]";
    let ended = Run::start(&cluster, policy, &step)?.succeeds()?;
    forced_only(&ended, &user);
    assert_eq!(ended.repaired(), ["dead_node_pods user"]);
    assert!(
        cluster
            .list("persistentvolumeclaims", &namespace)?
            .is_empty()
    );
    Ok(())
}
