//! A node that loses power before the destroy. Nothing ends its pods.

use crate::scene::{Scene, anchor, release};
use crate::support::*;

const SERVER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: { name: server }
spec:
  selector: { matchLabels: { app: server } }
  template:
    metadata: { labels: { app: server } }
    spec:
      terminationGracePeriodSeconds: 2
      containers: [{ name: server, image: 'testbed.invalid/busybox:1' }]
";

#[test]
fn the_anchor_names_it_and_goes_on_once_it_may_repair() -> Result<()> {
    let scene = Scene::start(Cli::Terraform)?;
    let chart = Chart::new()?.file("templates/server.yaml", SERVER)?;
    // A destroy that waited this out would be stopped as hung.
    let patient = anchor(r#"timeout = "1h""#);
    scene.apply(&(patient + &release(chart.path(), "teardown_anchor.nodes", &json!({}))))?;
    let pod = scene.ready_pod()?;
    scene.pool.fail()?;

    let failed = scene.stack.destroy().fails()?;

    failed.error_mentions(&[pod.name(), &scene.pool.nodes()[0], "dead_node_pods"]);
    // Helm is done, and without the anchor this is how the destroy would end.
    assert!(
        !scene
            .stack
            .resources()?
            .contains(&"helm_release.widgets".into())
    );
    let left = scene.cluster.get("pods", &pod.key())?;
    assert!(left.is_some_and(|pod| pod.is_terminating()));

    let repaired = scene
        .stack
        .destroy()
        .env("TEARDOWN_REPAIR", "dead_node_pods")
        .succeeds()?;

    repaired.warning_mentions(&[pod.name()]);
    assert_eq!(scene.cluster.names("pods", "shop")?, [""; 0]);
    assert_eq!(scene.stack.resources()?, [""; 0]);
    Ok(())
}
