//! The `load_balancers`, `volumes` and `karpenter` recipes: narrowed, and with dead controllers.

use sim::aws::{self, NODE_CLAIMS};

use super::*;

#[test]
fn load_balancers_waits_for_an_ingresss_endpoint_groups_only() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    cluster.apply("{ apiVersion: v1, kind: Namespace, metadata: { name: gke } }")?;
    for (name, annotations) in [
        ("web", "{ cloud.google.com/neg: exposed }"),
        ("api", "{}"),
        ("shop", "{}"),
    ] {
        cluster.apply_in(
            "gke",
            &format!(
                "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{ name: {name}, labels: {{ app: {name} }} }}
spec: {{ defaultBackend: {{ service: {{ name: {name}, port: {{ number: 80 }} }} }} }}
---
apiVersion: v1
kind: Service
metadata: {{ name: {name}, annotations: {annotations} }}
spec: {{ ports: [{{ name: a, port: 80 }}, {{ name: b, port: 81 }}] }}
"
            ),
        )?;
    }
    let _gke = sim::gke::start(&cluster, "gke", &cloud);
    cloud.wait_for(4)?;
    let recipe = |labels: &str| json!({ "recipe": "load_balancers", "namespaces": ["gke"], "labels": labels });

    // The group turns terminating. No label says that it is the Ingress's, so it is not forced.
    let mut impatient = recipe("app=web");
    (impatient["timeout"], impatient["force_finalizers"]) = (json!("1s"), json!(["*"]));
    let blocked = run(&cluster, impatient, 1)?;
    assert_eq!(
        blocked.objects("blocking")?,
        ["ServiceNetworkEndpointGroup/web-ingress"]
    );

    run(&cluster, recipe("app=api"), 0)?.assert_clean()?;
    assert_eq!(cloud.resources()?, ["shop-ingress", "web-standalone"]);

    let whole = json!({ "recipe": "load_balancers", "namespaces": ["gke"] });
    run(&cluster, whole, 0)?.assert_clean()?;
    assert_eq!(cloud.resources()?, ["web-standalone"]);
    assert_eq!(cluster.names(sim::gke::GROUPS, "gke")?, ["web-standalone"]);
    Ok(())
}

fn claim(name: &str, class: &str) -> Value {
    let spec = json!({ "storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "namespace": "disks", "name": name }, "spec": spec })
}

fn pod(name: &str, volume: Value) -> Value {
    let spec = json!({ "containers": [{ "name": "main", "image": "none" }], "volumes": [volume] });
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "namespace": "disks", "name": name }, "spec": spec })
}

#[test]
fn volumes_stays_in_its_namespaces_and_names_a_disk_that_stays() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let pool = namespace_with_controller(&cluster, "disks")?;
    let _ebs = aws::start_ebs(&cluster, "disks/controller", &cloud);
    cluster.create(&claim("archive", "gp3-retain"))?;
    cluster.create(&claim("unused", "gp3"))?;
    cluster.create(&pod(
        "archiver",
        json!({ "name": "data", "persistentVolumeClaim": { "claimName": "archive" } }),
    ))?;
    let mut scratch = claim("builder-scratch", "gp3");
    let volume = json!({ "name": "scratch", "ephemeral": { "volumeClaimTemplate": { "spec": scratch["spec"] } } });
    let builder = cluster.create(&pod("builder", volume))?;
    scratch["metadata"]["ownerReferences"] = json!([{ "apiVersion": "v1", "kind": "Pod", "name": "builder", "uid": builder.uid(), "controller": true }]);
    cluster.create(&scratch)?;
    let elsewhere = cluster.namespace("elsewhere")?;
    let mut other = claim("other", "gp3");
    other["metadata"]["namespace"] = json!(elsewhere);
    cluster.create(&other)?;
    cloud.wait_for(6)?;

    let reports = run(
        &cluster,
        json!({ "recipe": "volumes", "namespaces": ["disks"] }),
        0,
    )?;

    reports.assert_clean()?;
    let other_volume = format!("{elsewhere}-other");
    assert_eq!(
        cloud.resources()?,
        ["disk/disks-archive", &format!("disk/{other_volume}")]
    );
    assert_eq!(reports.objects("kept")?, ["PersistentVolume/disks-archive"]);
    assert_eq!(cluster.names("pods", "disks")?, ["controller"]);
    assert_eq!(
        cluster.names("persistentvolumeclaims", &elsewhere)?,
        ["other"]
    );

    // With no driver the claim goes and its disk stays, on a retry too.
    pool.fail()?;
    for _attempt in 0..2 {
        let blocked = run(
            &cluster,
            json!({ "recipe": "volumes", "namespaces": [elsewhere], "timeout": "2s" }),
            1,
        )?;
        assert_eq!(
            blocked.objects("blocking")?,
            [format!("PersistentVolume/{other_volume}")]
        );
    }
    let give_up = json!({ "action": "delete", "kinds": ["pv"], "names": [other_volume], "timeout": "1s", "force_finalizers": ["*"] });
    assert_eq!(run(&cluster, give_up, 0)?.leaked_ids()?, ["vol-other"]);
    Ok(())
}

#[test]
fn karpenter_names_the_instance_that_a_force_leaks() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let pool = namespace_with_controller(&cluster, "karpenter")?;
    let _karpenter = aws::start_karpenter(&cluster, "karpenter/controller", &cloud);
    cluster.apply("{ apiVersion: karpenter.sh/v1, kind: NodePool, metadata: { name: spot } }")?;
    cloud.wait_for(1)?;
    pool.fail()?;

    let blocked = run(
        &cluster,
        json!({ "recipe": "karpenter", "timeout": "2s" }),
        1,
    )?;
    assert_eq!(blocked.objects("blocking")?, ["NodeClaim/spot-1"]);

    // The pool is gone by now, and its claim must still be found.
    let forced = run(
        &cluster,
        json!({ "recipe": "karpenter", "timeout": "1s", "force_finalizers": ["karpenter.sh/*"] }),
        0,
    )?;
    assert_eq!(forced.leaked_ids()?, ["aws:///eu-west-1a/i-spot"]);
    assert_eq!(cluster.names(NODE_CLAIMS, "")?, [""; 0]);
    Ok(())
}

#[test]
fn load_balancers_first_deletes_the_routes_that_keep_its_gateways() -> Result<()> {
    const FINALIZER: &str = "gateway.k8s.aws/alb";
    let [gateway, route] =
        ["Gateway", "HTTPRoute"].map(|it| Crd::new("gateway.networking.k8s.io", it));
    let cluster = Cluster::builder()
        .crds([gateway.definition(), route.definition()])
        .start()?;
    let (own, other) = (cluster.namespace("own")?, cluster.namespace("other")?);
    cluster.create(&gateway.object(&format!("{own}/web"), &[FINALIZER]))?;
    cluster.create(&gateway.object(&format!("{own}/mesh"), &[]))?;
    cluster.create(&gateway.object(&format!("{other}/shared"), &[FINALIZER]))?;
    let (web, shared) = (
        json!({"name": "web"}),
        json!({"name": "shared", "namespace": other}),
    );
    for (name, parents) in [
        ("web", json!([web])),
        ("both", json!([shared, web])),
        ("mesh", json!([{"name": "mesh"}])),
        ("shared", json!([shared])),
    ] {
        let mut it = route.object(&format!("{own}/{name}"), &[]);
        it["spec"] = json!({"parentRefs": parents});
        cluster.create(&it)?;
    }
    let (gateways, routes, first) = (gateway.name(), route.name(), format!("{own}/web"));
    let _controller =
        Controller::start(&cluster, move |view| match view.get(&gateways, &first)? {
            Some(it) if it.is_terminating() && !view.exists(&routes, &first)? => {
                view.remove_finalizer(&it, FINALIZER)
            }
            _ => Ok(()),
        });
    run(
        &cluster,
        json!({"recipe": "load_balancers", "namespaces": [own]}),
        0,
    )?
    .assert_clean()?;
    assert_eq!(cluster.names(&gateway.name(), "")?, ["shared"]);
    assert_eq!(
        cluster.names(&route.name(), &own)?,
        ["both", "mesh", "shared"]
    );
    Ok(())
}
