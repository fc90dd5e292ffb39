//! A namespace and a custom kind on the shared cluster, and the command line pointed at them.

use std::path::PathBuf;

use crate::support::*;

pub struct Site {
    pub home: Home,
    pub crd: Crd,
    pub scratch: Scratch,
}

at_home!(Site);

impl Site {
    pub fn new(purpose: &str) -> Result<Self> {
        Self::on(Cluster::shared()?, purpose)
    }

    pub fn on(cluster: Cluster, purpose: &str) -> Result<Self> {
        Ok(Self {
            crd: cluster.crd("Widget")?,
            scratch: Scratch::new(purpose)?,
            home: Home::on(cluster, purpose)?,
        })
    }

    /// Creates a Widget. `extra` has more metadata, or a `spec`.
    pub fn widget(&self, name: &str, extra: Value) -> Result<Value> {
        self.create(self.crd.object(&self.key(name), &[]), extra)
    }

    /// Like [`Site::widget`], in a kind that the garbage collector already knows.
    pub fn config_map(&self, name: &str, extra: Value) -> Result<Value> {
        self.create(config_map(&self.namespace, name, &[]), extra)
    }

    fn create(&self, mut object: Value, extra: Value) -> Result<Value> {
        for (key, value) in extra.as_object().into_iter().flatten() {
            match key.as_str() {
                "spec" => object[key] = value.clone(),
                _ => object["metadata"][key] = value.clone(),
            }
        }
        self.cluster.create(&object)
    }

    pub fn widgets(&self) -> Result<Vec<String>> {
        self.cluster.names(&self.crd.name(), &self.namespace)
    }

    /// The binary with these arguments, and this cluster as its only one.
    pub fn command(&self, arguments: &[&str]) -> Result<Invocation> {
        let kubeconfig = self.cluster.kubeconfig(self.cluster.provider())?;
        Ok(Invocation::of(BINARY)
            .args(arguments)
            .env("KUBECONFIG", kubeconfig))
    }

    /// Writes a file for `run`, in which `WIDGETS` is the custom kind.
    pub fn file(&self, text: &str) -> Result<PathBuf> {
        self.scratch
            .write("steps.yaml", text.replace("WIDGETS", &self.crd.name()))
    }

    /// `run` of these steps in this namespace, with no question.
    pub fn run(&self, text: &str) -> Result<Invocation> {
        let run = self
            .command(&["run", "--yes", "-n", &self.namespace])?
            .arg(self.file(text)?);
        Ok(run.arg("--report").arg(self.scratch.join("report.json")))
    }

    pub fn report(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(
            self.scratch.join("report.json"),
        )?)?)
    }

    /// The sorted names in one list of a step's report.
    pub fn reported(&self, step: usize, list: &str) -> Result<Vec<String>> {
        let name = |entry: &Value| {
            entry
                .get("object")
                .unwrap_or(entry)
                .text("/name")
                .to_owned()
        };
        let mut names: Vec<_> = self
            .report()?
            .items(&format!("/steps/{step}/{list}"))
            .iter()
            .map(name)
            .collect();
        names.sort();
        Ok(names)
    }

    /// The names that got this verb, in order.
    pub fn written(&self, verb: &str) -> Result<Vec<String>> {
        let writes = self
            .cluster
            .writes()?
            .into_iter()
            .filter(|write| write.verb == verb && write.status < 300);
        Ok(writes
            .map(|write| write.key.rsplit('/').next().unwrap_or_default().to_owned())
            .collect())
    }
}
