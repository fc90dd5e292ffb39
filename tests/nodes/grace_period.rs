//! A pod that uses its long grace period to give back a cloud resource.

use crate::scene::{Scene, anchor, release};
use crate::support::*;

const SERVER: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: { name: server }
spec:
  selector: { matchLabels: { app: server } }
  template:
    metadata: { labels: { app: server } }
    spec:
      terminationGracePeriodSeconds: 600
      securityContext: { runAsUser: 0 }
      containers:
        - name: server
          image: testbed.invalid/busybox:1
          command: [sh, -c, "trap 'sleep 20; busybox rm /cloud/lease; exit' TERM; : >/cloud/lease; sleep 86400 & wait"]
          volumeMounts: [{ name: cloud, mountPath: /cloud }]
      volumes: [{ name: cloud, hostPath: { path: {{ .Values.cloud }} } }]
"#;

fn destroyed(depends_on: &str, hcl: &str) -> Result<Scene> {
    let scene = Scene::start(Cli::Tofu)?;
    let chart = Chart::new()?.file("templates/server.yaml", SERVER)?;
    let values = json!({ "cloud": scene.cloud.folder() });
    scene.apply(&(release(chart.path(), depends_on, &values) + hcl))?;
    scene.cloud.wait_for(1)?;
    scene.stack.destroy().succeeds()?;
    Ok(scene)
}

#[test]
fn depends_on_alone_does_not_wait_for_it() -> Result<()> {
    let scene = destroyed("module.pool", "")?;

    assert_eq!(scene.pool.lost_pods().len(), 1);
    assert_eq!(scene.cloud.resources()?, ["lease"]);
    Ok(())
}

#[test]
fn an_anchor_waits_past_its_timeout_and_forces_nothing() -> Result<()> {
    let impatient = r#"timeout          = "3s"
                       force_finalizers = ["*"]
                       repair           = ["dead_node_pods"]"#;
    let scene = destroyed("teardown_anchor.nodes", &anchor(impatient))?;

    scene.assert_nothing_left()?;
    let writes = scene.cluster.writes()?;
    assert!(writes.is_empty(), "{writes:#?}");
    Ok(())
}
