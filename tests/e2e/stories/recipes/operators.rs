//! The `crossplane`, `keda` and `cert_manager` recipes, and deletes that orphan.

use sim::crossplane::{CLAIMS, COMPOSITES, INSTANCES, PROVIDER_CONFIGS};

use super::*;

#[test]
fn crossplane_follows_claims_and_keeps_provider_configs_until_last() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let _crossplane = sim::crossplane::start_databases(&cluster, &cloud);
    let (first, second) = (cluster.namespace("first")?, cluster.namespace("second")?);
    cluster.apply(&format!(
        "
apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfig
metadata: {{ name: default, labels: {{ stack: data }} }}
---
apiVersion: platform.teardown.test/v1
kind: Database
metadata: {{ name: db, namespace: {first} }}
---
apiVersion: platform.teardown.test/v1
kind: Database
metadata: {{ name: db, namespace: {second}, labels: {{ stack: data }} }}
---
apiVersion: platform.teardown.test/v1
kind: XDatabase
metadata: {{ name: unclaimed, labels: {{ stack: data }} }}
---
apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
metadata: {{ name: bare, labels: {{ stack: data }} }}
spec: {{ providerConfigRef: {{ name: default }} }}
"
    ))?;
    cloud.wait_for(4)?;

    // Nothing but its claim is selected, and no owner reference leads from that.
    let orphan = "{ apiVersion: platform.teardown.test/v1, kind: Database, metadata: { name: kept }, spec: { deletionPolicy: Orphan } }";
    cluster.apply_in(&first, orphan)?;
    cloud.wait_for(5)?;
    let claim =
        json!({ "action": "delete", "kinds": [CLAIMS], "namespaces": [first], "names": ["kept"] });
    let kept = format!("{first}-kept");
    assert_eq!(
        run(&cluster, claim, 0)?.objects("possible_leaks")?,
        [format!("Instance/{kept}")]
    );
    eventually("the instance goes", || {
        Ok(!cluster.exists(INSTANCES, &kept)?)
    })?;
    assert!(cloud.resources()?.contains(&kept));
    cloud.remove(&kept)?;

    run(
        &cluster,
        json!({ "recipe": "crossplane", "namespaces": [first] }),
        0,
    )?
    .assert_clean()?;
    let second_database = format!("{second}-db");
    assert_eq!(cloud.resources()?, ["bare", &second_database, "unclaimed"]);
    assert!(cluster.exists(PROVIDER_CONFIGS, "default")?);

    run(
        &cluster,
        json!({ "recipe": "crossplane", "labels": "stack=data" }),
        0,
    )?
    .assert_clean()?;
    assert_eq!(cloud.resources()?, [""; 0]);
    let history = History::of(&cluster)?;
    in_order(&[
        history.deleted(CLAIMS, &format!("{second}/db")),
        history.deleted(COMPOSITES, "unclaimed"),
        history.released(INSTANCES, "unclaimed"),
        history
            .released(INSTANCES, "bare")
            .max(history.released(INSTANCES, &second_database)),
        history.deleted(PROVIDER_CONFIGS, "default"),
        history.released(PROVIDER_CONFIGS, "default"),
    ]);
    Ok(())
}

#[test]
fn a_namespaces_policy_is_reported_for_what_goes_with_its_owner() -> Result<()> {
    let cluster = cluster()?;
    let queues = Crd::new("sqs.services.k8s.aws", "Queue");
    cluster.apply_json(&queues.definition())?;
    let namespace = cluster.namespace("ack")?;
    let policy = |key: &str, value: &str| json!({ "metadata": { "annotations": { key: value } } });
    let retain = policy("sqs.services.k8s.aws/deletion-policy", "retain");
    cluster.patch("namespaces", &namespace, &retain)?;
    let owner = cluster.create(&config_map(&namespace, "owner", &[]))?;
    let key = |name| format!("{namespace}/{name}");
    let finalizer = "finalizers.sqs.services.k8s.aws/Queue";
    for name in ["inherits", "overrides"] {
        let mut queue = queues.object(&key(name), &[finalizer]);
        queue["metadata"]["ownerReferences"] = json!([{ "apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.uid() }]);
        queue["status"] = json!({ "ackResourceMetadata": { "arn": format!("arn:{name}") } });
        eventually("the kind is served", || {
            cluster.create(&queue).map(|_| true)
        })?;
    }
    let delete = policy("services.k8s.aws/deletion-policy", "delete");
    cluster.patch(&queues.name(), &key("overrides"), &delete)?;

    let step = json!({ "action": "delete", "kinds": ["configmaps"], "namespaces": [namespace], "names": ["owner"], "dependents": false });
    assert_eq!(run(&cluster, step, 0)?.leaked_ids()?, ["arn:inherits"]);

    for queue in cluster.list(&queues.name(), &namespace)? {
        cluster.patch(
            &queues.name(),
            &queue.key(),
            &json!({ "metadata": { "finalizers": null } }),
        )?;
    }
    Ok(())
}

#[test]
fn keda_deletes_scalers_before_their_authentications() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let _keda = sim::keda::start(&cluster, &cloud);
    let namespace = cluster.namespace("keda")?;
    let mut objects = Vec::new();
    for kind in sim::keda::kinds() {
        let key = if kind.name().starts_with("cluster") {
            "one".into()
        } else {
            format!("{namespace}/one")
        };
        cluster.create(&kind.object(&key, &[]))?;
        objects.push((kind.name(), key));
    }
    cloud.wait_for(6)?;

    run(&cluster, json!({ "recipe": "keda" }), 0)?.assert_clean()?;

    assert_eq!(cloud.resources()?, [""; 0]);
    let history = History::of(&cluster)?;
    let (scalers, others) = objects.split_at(2);
    for (scaler, other) in scalers
        .iter()
        .flat_map(|scaler| others.iter().map(move |other| (scaler, other)))
    {
        in_order(&[
            history.released(&scaler.0, &scaler.1),
            history.deleted(&other.0, &other.1),
        ]);
    }
    Ok(())
}

#[test]
fn cert_manager_ends_challenges_and_keeps_what_is_issued() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let _cert_manager = sim::cert_manager::start(&cluster, &cloud);
    let namespace = cluster.namespace("certificates")?;
    cluster.apply_in(
        &namespace,
        "
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: acme }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: issued }
status: { conditions: [{ type: Ready, status: 'True' }] }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: issuing }
status: { conditions: [{ type: Ready, status: 'False' }, { type: Issuing, status: 'True' }] }
---
apiVersion: cert-manager.io/v1
kind: CertificateRequest
metadata: { name: direct }
status: { conditions: [{ type: Ready, status: 'False', reason: Pending }] }
",
    )?;
    cloud.wait_for(2)?;

    let reports = run(&cluster, json!({ "recipe": "cert_manager" }), 0)?;

    reports.assert_clean()?;
    assert_eq!(cloud.resources()?, [""; 0]);
    assert_eq!(
        reports.objects("deleted")?,
        ["Certificate/issuing", "CertificateRequest/direct"]
    );
    assert_eq!(
        cluster.names("challenges.acme.cert-manager.io", &namespace)?,
        [""; 0]
    );
    Ok(())
}
