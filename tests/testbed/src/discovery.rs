//! Finding the URL path of a kind.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::{Api, Object};

#[derive(Clone)]
pub(crate) struct Resource {
    root: String,
    plural: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let scope = if self.namespaced && !namespace.is_empty() {
            format!("/namespaces/{namespace}")
        } else {
            String::new()
        };
        format!("{}{scope}/{}/{name}", self.root, self.plural)
            .trim_end_matches('/')
            .to_owned()
    }
}

impl Api {
    fn cached(
        &self,
        name: &str,
        look_up: impl FnOnce() -> Result<Option<Resource>>,
    ) -> Result<Option<Resource>> {
        if let Some(resource) = self.resources.lock().unwrap().get(name) {
            return Ok(Some(resource.clone()));
        }
        let resource = look_up()?;
        self.resources
            .lock()
            .unwrap()
            .extend(resource.clone().map(|resource| (name.to_owned(), resource)));
        Ok(resource)
    }

    pub(crate) fn resource(&self, kind: &str) -> Result<Option<Resource>> {
        match self.cached(kind, || self.discover(kind))? {
            // Or a misspelt kind would pass every assertion that nothing is left.
            None if !kind.contains('.') => {
                bail!("{kind:?} is not a core kind; spell it plural.group")
            }
            resource => Ok(resource),
        }
    }

    pub(crate) fn resource_of(&self, object: &Value) -> Result<Resource> {
        let (version, kind) = (object.text("/apiVersion"), object.text("/kind"));
        let root = if version == "v1" {
            "/api/v1".to_owned()
        } else {
            format!("/apis/{version}")
        };
        let name = format!("{kind} in {version}");
        self.cached(&name, || self.search(root, "kind", kind))?
            .with_context(|| format!("{name} is not served"))
    }

    pub(crate) fn discover(&self, kind: &str) -> Result<Option<Resource>> {
        let Some((plural, group)) = kind.split_once('.') else {
            return self.search("/api/v1".to_owned(), "name", kind);
        };
        if let Some((version, group)) = group.split_once('.')
            && version
                .strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            return self.search(format!("/apis/{group}/{version}"), "name", plural);
        }
        for version in self
            .find(&format!("/apis/{group}"))?
            .unwrap_or_default()
            .items("/versions")
        {
            let found = self.search(
                format!("/apis/{}", version.text("/groupVersion")),
                "name",
                plural,
            )?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn search(&self, root: String, field: &str, value: &str) -> Result<Option<Resource>> {
        let list = self.find(&root)?.unwrap_or_default();
        let found = list
            .items("/resources")
            .iter()
            .find(|r| r[field] == value && !r.text("/name").contains('/'));
        Ok(found.map(|r| Resource {
            root,
            plural: r.text("/name").to_owned(),
            namespaced: r["namespaced"] == true,
        }))
    }
}
