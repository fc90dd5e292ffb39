//! What one object says about others, noted while its body is at hand.

use crate::catalog::{self, Collected};
use crate::model::Fetched;

#[derive(Clone, Debug)]
pub enum Relation {
    /// Its collector takes it once the user of this name stops listing it.
    UsedBy(&'static Collected, String),
    /// The names that such a user lists.
    Uses(Vec<String>),
    Ordered(Dependencies),
}

#[derive(Clone, Debug)]
pub struct Dependencies {
    /// Namespaces and names, of its own kind.
    pub depends_on: Vec<(Option<String>, String)>,
    /// The objects without which its clean-up is skipped, as a Flux inventory would list them.
    pub needs: Vec<String>,
    /// The part of its inventory that another could need.
    pub provides: Vec<String>,
    pub is_early: bool,
}

impl Dependencies {
    pub fn of(fetched: &Fetched) -> Option<Self> {
        let rule = catalog::ordered(&fetched.kind)?;
        let (body, home) = (&fetched.body, fetched.metadata.namespace.as_deref());
        let reference = |it: &serde_json::Value| {
            let namespace = it["namespace"].as_str().filter(|it| !it.is_empty());
            Some((
                namespace.or(home).map(String::from),
                it["name"].as_str()?.into(),
            ))
        };
        let mut needs = Vec::new();
        for (kind, path) in &rule.needs {
            for name in path.texts(body) {
                // A cluster-scoped object is listed with no namespace.
                needs.extend(
                    [home.unwrap_or_default(), ""].map(|it| format!("{it}_{name}__{kind}")),
                );
            }
        }
        let may_be_needed = |id: &str| {
            let kind = id.rsplit_once("__").map_or("", |it| it.1);
            catalog::all(|file| &file.ordered).any(|it| it.needs.contains_key(kind))
        };
        let inventory = rule.inventory.iter().flat_map(|it| it.texts(body));
        Some(Self {
            depends_on: rule
                .depends_on
                .find(body)
                .into_iter()
                .filter_map(reference)
                .collect(),
            needs,
            provides: inventory
                .filter(|it| may_be_needed(it))
                .map(String::from)
                .collect(),
            is_early: rule.early.as_ref().is_some_and(|it| it.matches(body)),
        })
    }
}
