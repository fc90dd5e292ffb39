//! The test bed itself: the other tests prove nothing unless it behaves like a cluster.

use crate::support::*;

on_alternate_clis!(terraform_runs_a_pool_and_an_operator);

fn terraform_runs_a_pool_and_an_operator(cli: Cli) -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("bed")?;
    let release = format!("{namespace}/operator");
    let pool = NodePool::serving(&cluster, &[&namespace])
        .managed_by_terraform()
        .start()?;
    let operator = Operator::start(&cluster, &release)?;
    let chart = operator.chart(CrdPlacement::Folder, &["a", "b"])?;
    let stack = stack(cli, &cluster)?;
    stack.write(&(pool.hcl() + &Stack::helm_release("operator", &release, &chart, "")))?;
    stack.apply().succeeds()?;
    operator.cloud.wait_for(2)?;

    cluster.delete(&operator.widgets.name(), &format!("{namespace}/a"))?;
    operator.cloud.wait_for(1)?;

    stack
        .destroy()
        .arg("-target=module.pool")
        .on_terminal()
        .succeeds()?
        .mentions(&["1 destroyed"]);
    assert_eq!(stack.resources()?, ["helm_release.operator"]);
    assert_eq!(pool.lost_pods().len(), 1);
    stack.destroy().succeeds()?;
    assert_eq!(operator.cloud.resources()?, [format!("{namespace}/b")]);
    Ok(())
}

#[test]
fn webhooks_endpoints_and_pod_logs_work() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("bed")?;
    let _pool = NodePool::serving(&cluster, &[&namespace])
        .run_to_completion(|_, _| Ok(PodOutcome::Failed("no luck".into())))
        .start()?;
    let (group, bundle) = (cluster.group(), cluster.authority().bundle());
    let things = Crd::new(&group, "Thing");
    cluster.apply_json(&things.definition())?;
    cluster.apply_in(&namespace, &format!("
apiVersion: v1
kind: Service
metadata: {{ name: hook }}
spec: {{ selector: {{ app: hook }}, ports: [{{ port: 9443 }}] }}
---
apiVersion: v1
kind: Pod
metadata: {{ name: hook, labels: {{ app: hook }} }}
spec: {{ containers: [{{ name: main, image: none }}] }}
---
apiVersion: v1
kind: Pod
metadata: {{ name: once }}
spec: {{ restartPolicy: Never, containers: [{{ name: main, image: none }}] }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{ name: {group} }}
webhooks:
  - name: {group}
    sideEffects: None
    admissionReviewVersions: [v1]
    rules: [{{ apiGroups: [{group}], apiVersions: [v1], resources: [things], operations: [CREATE] }}]
    clientConfig: {{ caBundle: {bundle}, service: {{ namespace: {namespace}, name: hook, port: 9443 }} }}
"))?;
    let refusal = |text: &str| {
        let thing = things.object(&format!("{namespace}/{}", unique("thing")), &[]);
        Ok(cluster
            .create(&thing)
            .is_err_and(|error| format!("{error:#}").contains(text)))
    };

    let deny = admission(|_| Some("not today".into()));
    let server = HttpsServer::behind_service(&cluster, &format!("{namespace}/hook"), deny)?;
    eventually("the webhook denies", || refusal("not today"))?;
    drop(server);
    eventually("the webhook is dead", || refusal("failed calling webhook"))?;

    eventually("the Service has a ready endpoint", || {
        let slices = cluster.list("endpointslices.discovery.k8s.io", &namespace)?;
        Ok(slices
            .iter()
            .any(|slice| slice["endpoints"][0]["conditions"]["ready"] == true))
    })?;
    let log = cluster.path("pods", &format!("{namespace}/once"))? + "/log";
    eventually("the failed pod has a log", || {
        Ok(cluster.request("GET", &log, None)?.ok()? == "no luck")
    })
}

#[test]
fn identities_and_the_audit_log_outlast_a_restart() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let things = cluster.crd("Thing")?;
    let thing = cluster.create(&things.object("default/a", &["test/hold"]))?;
    cluster.restart_api_server()?;

    let nobody = cluster.api_as(&cluster.new_user()?)?;
    assert_eq!(nobody.request("GET", "/api/v1/secrets", None)?.status, 403);
    cluster
        .api_as(cluster.provider())?
        .remove_finalizer(&thing, "test/hold")?;
    eventually("the write is logged", || Ok(!cluster.writes()?.is_empty()))?;
    let [write] = &cluster.writes()?[..] else {
        bail!("expected one write")
    };
    assert_eq!(
        (&write.kind, write.key.as_str(), write.status),
        (&things.name(), "default/a", 200)
    );
    assert!(write.patches_finalizers());

    let address = cluster.address();
    drop(cluster);
    assert!(std::net::TcpStream::connect(address).is_err());
    Ok(())
}
