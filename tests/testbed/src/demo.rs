//! Applies and destroys a stack under `examples/demo`, and measures what is left.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{Cli, Cluster, NodePool, Operator, Output, Stack, seconds};

/// How one destroy of the demo went.
pub struct Demo {
    /// What the destroy printed.
    pub destroy: Output,
    /// The cloud resources before it.
    pub created: Vec<String>,
    /// The cloud resources after it.
    pub leaked: Vec<String>,
    /// The Widgets after it.
    pub stuck: Vec<String>,
    /// The pods that were still on a node when the pool went.
    pub lost_pods: Vec<String>,
    /// The resources still in the state.
    pub in_state: Vec<String>,
}

impl Demo {
    /// Runs `examples/demo/<folder>`, with its Widgets in the API group `group`.
    pub fn run(
        cluster: &Cluster,
        cli: Cli,
        provider: &Path,
        folder: &str,
        group: &str,
    ) -> Result<Self> {
        let namespace = cluster.namespace("demo")?;
        let pool = NodePool::serving(cluster, &[&namespace])
            .termination(seconds(2))
            .managed_by_terraform()
            .start()?;
        let operator = Operator::start_with(
            cluster,
            &format!("{namespace}/widget-operator"),
            group,
            Duration::from_millis(300),
        )?;
        let kubeconfig = cluster.kubeconfig(cluster.provider())?;
        let variables = json!({ "kubeconfig": kubeconfig, "namespace": namespace, "pool_folder": pool.folder() });
        let stack = Stack::new(cli, provider)?.example(&format!("demo/{folder}"), &variables)?;
        for file in [
            "../chart/crds/widgets.yaml",
            "../chart/templates/widgets.yaml",
        ] {
            let text = fs::read_to_string(stack.folder().join(file))?;
            stack.file(file, &text.replace(Operator::EXAMPLE_GROUP, group))?;
        }

        stack.apply().succeeds()?;
        let widgets = || cluster.names(&operator.widgets.name(), &namespace);
        operator.cloud.wait_for(widgets()?.len())?;
        let created = operator.cloud.resources()?;
        Ok(Self {
            destroy: stack.destroy().run()?,
            created,
            leaked: operator.cloud.resources()?,
            stuck: widgets()?,
            lost_pods: pool.lost_pods(),
            in_state: stack.resources()?,
        })
    }
}
