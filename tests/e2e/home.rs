//! A test's own namespace, and the ConfigMaps in it. Every fixture is built on this.

use crate::support::*;

/// A finalizer that nobody serves, and that is forced only if a plan permits it.
pub const HOLD: &str = "example.test/hold";
/// One that is forced by default.
pub const HARMLESS: &str = "kueue.x-k8s.io/resource-in-use";
pub const NOTHING: [&str; 0] = [];

#[derive(Clone)]
pub struct Home {
    pub cluster: Cluster,
    pub namespace: String,
}

impl Home {
    pub fn on(cluster: Cluster, purpose: &str) -> Result<Self> {
        let namespace = cluster.namespace(purpose)?;
        Ok(Self { cluster, namespace })
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.namespace)
    }

    /// Creates a ConfigMap.
    pub fn put(&self, name: &str, finalizers: &[&str]) -> Result<Value> {
        self.cluster
            .create(&config_map(&self.namespace, name, finalizers))
    }

    pub fn get(&self, name: &str) -> Result<Value> {
        let found = self.cluster.get("configmaps", &self.key(name))?;
        found.with_context(|| format!("{name} is gone"))
    }

    /// Clears a ConfigMap's finalizers, as its controller would.
    pub fn let_go(&self, name: &str) -> Result<()> {
        let patch = json!({ "metadata": { "finalizers": null } });
        self.cluster
            .patch("configmaps", &self.key(name), &patch)
            .map(drop)
    }

    /// The names of the ConfigMaps that are left.
    pub fn left(&self) -> Result<Vec<String>> {
        self.cluster.names("configmaps", &self.namespace)
    }
}

/// Lets a fixture with a field `home` be used as a [`Home`].
macro_rules! at_home {
    ($fixture:ty) => {
        impl std::ops::Deref for $fixture {
            type Target = Home;

            fn deref(&self) -> &Home {
                &self.home
            }
        }
    };
}

pub fn config_map(namespace: &str, name: &str, finalizers: &[&str]) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name, "finalizers": finalizers });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata })
}

/// The `ownerReferences` of something that `owner` controls.
pub fn owned_by(owner: &Value) -> Value {
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid(), "controller": true}])
}
