//! What the cases share: a cluster, a cloud, a node pool, and the release `shop/widgets`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::*;

pub const WIDGETS: &str = "widgets.nodes.teardown.test";

/// Holds the pool until all of the release is gone. It takes `extra` arguments.
pub fn anchor(extra: &str) -> String {
    format!(
        r#"resource "teardown_anchor" "nodes" {{
             holds = [module.pool.id]
             {extra}
             step {{ helm_releases = ["shop/widgets"] }}
           }}
        "#
    )
}

/// Drains the release. It takes `extra` arguments.
pub fn guard(extra: &str) -> String {
    format!(
        r#"resource "teardown_helm_wait_guard" "widgets" {{
             release   = helm_release.widgets.name
             namespace = helm_release.widgets.namespace
             {extra}
           }}
        "#
    )
}

pub struct Scene {
    pub stack: Stack,
    pub pool: real::NodePool,
    pub cloud: Cloud,
    pub cluster: Cluster,
}

impl Scene {
    /// With a pool that Terraform creates and destroys, and whose node can run the operator.
    pub fn start(cli: Cli) -> Result<Self> {
        let cluster = Cluster::builder().for_real_nodes().start()?;
        let pool = real::NodePool::named(&cluster, "system").image(python()?);
        Ok(Self {
            stack: stack(cli, &cluster)?,
            pool: pool.managed_by_terraform().start()?,
            cloud: Cloud::new()?,
            cluster,
        })
    }

    /// Applies the pool and `hcl`.
    pub fn apply(&self, hcl: &str) -> Result<()> {
        self.stack.write(&(self.pool.hcl() + hcl))?;
        self.stack.apply().succeeds().map(drop)
    }

    /// The release of the operator's chart, with these `values`.
    pub fn operator(&self, depends_on: &str, mut values: Value) -> Result<String> {
        values["image"] = json!(python()?.to_string());
        values["cloud"] = json!(self.cloud.folder());
        Ok(release(&file("chart"), depends_on, &values))
    }

    /// The release's one pod, once it is ready.
    pub fn ready_pod(&self) -> Result<Value> {
        let mut ready = None;
        eventually("the release has a ready pod", || {
            let pods = self.cluster.list("pods", "shop")?;
            ready = pods.into_iter().find(|pod| pod.has_condition("Ready"));
            Ok(ready.is_some())
        })?;
        ready.context("no pod")
    }

    /// The keys of the Widgets that are being deleted, and of those that are not.
    pub fn widgets(&self) -> Result<(Vec<String>, Vec<String>)> {
        let widgets = self.cluster.list(WIDGETS, "")?;
        let keys = |terminating| {
            let wanted = widgets
                .iter()
                .filter(|it| it.is_terminating() == terminating);
            wanted.map(Object::key).collect()
        };
        Ok((keys(true), keys(false)))
    }

    /// The operator did the cleaning, and the node outlived every pod.
    pub fn assert_nothing_left(&self) -> Result<()> {
        assert_eq!(self.cloud.resources()?, [""; 0]);
        assert_eq!(self.cluster.names(WIDGETS, "")?, [""; 0]);
        assert_eq!(self.pool.lost_pods(), [""; 0]);
        assert_eq!(self.cluster.names("nodes", "")?, [""; 0]);
        assert!(
            !self
                .cluster
                .writes()?
                .iter()
                .any(Request::patches_finalizers)
        );
        Ok(())
    }
}

pub fn release(chart: &Path, depends_on: &str, values: &Value) -> String {
    format!(
        r#"resource "helm_release" "widgets" {{
             depends_on       = [{depends_on}]
             name             = "widgets"
             namespace        = "shop"
             create_namespace = true
             chart            = {chart:?}
             values           = [{:?}]
             wait             = false
           }}
        "#,
        values.to_string()
    )
}

fn file(name: &str) -> PathBuf {
    repository().join("tests/nodes").join(name)
}

fn python() -> Result<&'static real::Image> {
    static IMAGE: LazyLock<Result<real::Image>> =
        LazyLock::new(|| real::Image::python(&file("requirements.txt")));
    IMAGE.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))
}
