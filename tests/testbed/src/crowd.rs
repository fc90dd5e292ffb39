//! A cluster with many kinds, namespaces and objects, and the stacks that are slow on one.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Chart, Cli, Cluster, ClusterBuilder, Crd, Stack, in_parallel};

/// Its namespaces are `n0`, `n1` and so on. The CRDs are dealt out among them, each marked as part
/// of the release `r` there.
pub struct Crowd {
    /// It has no controller manager, which would watch every kind.
    pub cluster: Cluster,
    /// Ten to a group.
    pub crds: Vec<Crd>,
    namespaces: usize,
}

const THREADS: usize = 16;
/// How many guards or anchors a stack has.
const RESOURCES: usize = 20;

impl Crowd {
    /// With no objects yet.
    pub fn start(builder: ClusterBuilder, crds: usize, namespaces: usize) -> Result<Self> {
        let crd = |it| Crd::new(&format!("g{}.example.test", it / 10), &format!("Kind{it}x"));
        let crowd = Self {
            cluster: builder.without_controller_manager().start()?,
            crds: (0..crds).map(crd).collect(),
            namespaces,
        };
        in_parallel(THREADS, namespaces, |it| {
            let metadata = json!({"name": format!("n{it}")});
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            crowd.cluster.create(&namespace).map(drop)
        })?;
        in_parallel(4, crds, |it| {
            crowd.cluster.apply_json(&crowd.definition(it)).map(drop)
        })?;
        Ok(crowd)
    }

    fn definition(&self, index: usize) -> Value {
        let mut crd = self.crds[index].definition();
        let metadata = &mut crd["metadata"];
        metadata["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
        metadata["annotations"]["meta.helm.sh/release-name"] = "r".into();
        metadata["annotations"]["meta.helm.sh/release-namespace"] =
            format!("n{}", index % RESOURCES).into();
        crd
    }

    /// Spreads these over the kinds and namespaces. Each number makes an object with a finalizer,
    /// `o<number>`, and `dependents` more that it owns.
    pub fn fill(
        &self,
        numbers: Range<usize>,
        finalizers: &[&str],
        dependents: usize,
    ) -> Result<()> {
        in_parallel(THREADS, numbers.len(), |it| {
            let number = numbers.start + it;
            let key = format!("n{}/o{number}", number % self.namespaces);
            let kind = |offset: usize| &self.crds[(number + offset) % self.crds.len()];
            let owner = self.cluster.create(&kind(0).object(&key, finalizers))?;
            for index in 1..=dependents {
                let mut child = kind(index).object(&format!("{key}-{index}"), &[]);
                child["metadata"]["labels"] = json!({"app.kubernetes.io/name": "crowd"});
                child["metadata"]["ownerReferences"] = json!([{
                    "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
                    "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
                }]);
                self.cluster.create(&child)?;
            }
            Ok(())
        })
    }

    /// Applied.
    pub fn stack(&self, provider: &Path, hcl: &str) -> Result<Stack> {
        let stack = Stack::new(Cli::Tofu, provider)?.on(&self.cluster)?;
        stack.write(hcl)?.apply().succeeds()?;
        Ok(stack)
    }

    /// Installs 20 releases, each with its CRDs and a Deployment, and gives a guard for each.
    pub fn guards(&self) -> Result<String> {
        in_parallel(2, RESOURCES, |release| {
            let pod = json!({"metadata": {"labels": {"app": "r"}}, "spec": {"containers": [{"name": "it", "image": "it"}]}});
            let spec = json!({"selector": {"matchLabels": {"app": "r"}}, "template": pod});
            let operator = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "r"}, "spec": spec});
            let mut chart = Chart::new()?.file("templates/operator.yaml", operator)?;
            for index in (release..self.crds.len()).step_by(RESOURCES) {
                chart = chart.file(&format!("templates/{index}.yaml"), self.definition(index))?;
            }
            let helm = self.cluster.tool("helm")?.args([
                "install",
                "r",
                "--disable-openapi-validation",
                "-n",
            ]);
            helm.arg(format!("n{release}"))
                .arg(chart.path())
                .succeeds()
                .map(drop)
        })?;
        Ok(format!(
            r#"resource "teardown_helm_wait_guard" "it" {{
                 count     = {RESOURCES}
                 release   = "r"
                 namespace = "n${{count.index}}"
               }}"#
        ))
    }

    /// 20 anchors, each for the descendants of one object.
    pub fn owned_by_anchors(&self) -> String {
        format!(
            r#"resource "teardown_anchor" "it" {{
                 count = {RESOURCES}
                 step {{
                   owned_by   = "kind${{count.index}}x/o${{count.index}}"
                   namespaces = ["n${{count.index}}"]
                 }}
               }}"#
        )
    }

    /// A file for `run` that deletes all in every namespace, each given by name.
    pub fn emptying_step(&self) -> String {
        let namespaces: Vec<_> = (0..self.namespaces).map(|it| format!("n{it}")).collect();
        json!({"steps": [{"action": "delete", "kinds": ["*"], "namespaces": namespaces}]})
            .to_string()
    }

    /// How many requests the provider's user makes during `work`.
    pub fn requests_in(&self, work: impl FnOnce() -> Result<()>) -> Result<usize> {
        let before = self.cluster.requests()?.len();
        work()?;
        Ok(self.cluster.requests()?.len() - before)
    }
}
