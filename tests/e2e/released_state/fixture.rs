//! Moves a recorded state to a live cluster. Only UIDs and the namespace are replaced.

use std::fs;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

use crate::support::*;

const RECORDED_NAMESPACE: &str = "recorded-ns";

pub struct Fixture {
    pub cluster: Cluster,
    pub stack: Stack,
    pub namespace: String,
    name: &'static str,
    recorded_namespace: String,
}

impl Fixture {
    /// The configuration, with no state yet.
    pub fn new(cli: Cli, cluster: Cluster, name: &'static str) -> Result<Self> {
        let fixture = Self {
            stack: stack(cli, &cluster)?,
            namespace: cluster.namespace("released")?,
            cluster,
            name,
            recorded_namespace: RECORDED_NAMESPACE.into(),
        };
        fixture.stack.write(&fixture.file("main.tf")?)?;
        Ok(fixture)
    }

    /// For `a3d3135/NAME`. Its keys are digests of its namespace, so only one test can use it.
    pub fn in_its_own_namespace(cli: Cli, name: &'static str) -> Result<Self> {
        let (cluster, namespace) = (Cluster::shared()?, name.replace("a3d3135/", "recorded-"));
        cluster.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        )?;
        let fixture = Self {
            stack: stack(cli, &cluster)?,
            recorded_namespace: namespace.clone(),
            namespace,
            cluster,
            name,
        };
        fixture.stack.write(&fixture.file("main.tf")?)?;
        Ok(fixture)
    }

    pub fn file(&self, name: &str) -> Result<String> {
        let folder = repository().join("tests/e2e/fixtures/released-state");
        let text = fs::read_to_string(folder.join(self.name).join(name))?;
        Ok(text.replace(&self.recorded_namespace, &self.namespace))
    }

    pub fn restore(&self) -> Result<()> {
        self.store(serde_json::from_str(&self.file("state.json")?)?)?;
        let system = self.cluster.get("namespaces", "kube-system")?;
        let system = system.context("kube-system")?;
        self.edit(|it| it["attributes"]["cluster_uid"] = json!(system.uid()))?;
        self.replace_in_private(&self.recorded_namespace, &self.namespace)
    }

    /// Gives that object's kind and key. Its owners are gone, so they keep their recorded UIDs.
    pub fn restore_with_what_was_left(&self) -> Result<(String, String)> {
        self.restore()?;
        let recorded: Value = serde_json::from_str(&self.file("left.json")?)?;
        let mut object = recorded.clone();
        object["metadata"]["uid"] = Value::Null;
        object["metadata"]["deletionTimestamp"] = Value::Null;
        let live = self.cluster.create(&object)?;
        self.replace_in_private(recorded.uid(), live.uid())?;

        let mut kind = format!("{}s", live.text("/kind").to_lowercase());
        if let Some((group, _)) = live.text("/apiVersion").split_once('/') {
            kind = format!("{kind}.{group}");
        }
        if recorded.is_terminating() {
            self.cluster.delete(&kind, &live.key())?;
        }
        Ok((kind, live.key()))
    }

    pub fn store(&self, state: Value) -> Result<()> {
        let path = self.stack.folder().join("terraform.tfstate");
        Ok(fs::write(path, state.to_string())?)
    }

    /// Changes each resource's one instance.
    pub fn edit(&self, change: impl Fn(&mut Value)) -> Result<()> {
        let mut state = self.stack.state()?;
        for resource in state["resources"].as_array_mut().context("resources")? {
            change(&mut resource["instances"][0]);
        }
        self.store(state)
    }

    /// Changes the JSON in each resource's private bytes.
    pub fn edit_private(&self, change: impl Fn(&mut Value)) -> Result<()> {
        self.edit(|instance| {
            if let Some(packed) = instance["private"].as_str() {
                let mut private = unpack(packed).expect("gzipped JSON");
                change(&mut private);
                instance["private"] = json!(pack(&private));
            }
        })
    }

    fn replace_in_private(&self, old: &str, new: &str) -> Result<()> {
        self.edit_private(|it| {
            *it = serde_json::from_str(&it.to_string().replace(old, new)).expect("still JSON");
        })
    }
}

fn unpack(packed: &str) -> Result<Value> {
    let bytes = BASE64_STANDARD.decode(packed)?;
    Ok(serde_json::from_reader(GzDecoder::new(&bytes[..]))?)
}

pub fn pack(private: &Value) -> String {
    let mut bytes = Vec::new();
    GzEncoder::new(private.to_string().as_bytes(), Compression::fast())
        .read_to_end(&mut bytes)
        .expect("memory does not fail");
    BASE64_STANDARD.encode(bytes)
}
