//! The arguments of `teardown_cluster` and `clean`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use teardown_support::problem::{self, Place, Problem};

use super::policy::Policy;
use crate::api::{Glob, KindPattern, any_matches, namespace_flaw};

/// Empties a cluster of what bills or would block an uninstall, while its controllers still run.
#[derive(Deserialize, JsonSchema)]
pub struct CleaningArguments {
    /// `delete` or `keep`: whether claims, and the databases that operators run on them, are deleted.
    #[schemars(extend("x-required" = true))]
    data: Option<Data>,
    /// Kinds that reach outside the cluster, or that the catalog does not know, and may be deleted too. Spelled as in a step; `["*"]` means all.
    also_delete: Option<Vec<KindPattern>>,
    /// Names or globs: clean only these. Cluster-scoped objects then stay, unless they belong to a selected one. All by default.
    namespaces: Option<Vec<Glob>>,
    /// Names or globs: leave these. Cluster-scoped objects then stay too, as with `namespaces`.
    except_namespaces: Option<Vec<Glob>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    Delete,
    Keep,
}

#[derive(Clone, Debug)]
pub struct Cleaning {
    pub data: Data,
    pub also_delete: Vec<KindPattern>,
    pub namespaces: Option<Vec<Glob>>,
    pub except_namespaces: Vec<Glob>,
    /// An entry of `except_namespaces` that looks misspelled only gives a warning.
    pub tolerates_misspelling: bool,
    /// It fails if the rest of the destroy would lose kept data.
    pub refuses_loss: bool,
    pub policy: Policy,
}

impl CleaningArguments {
    /// Checks what is set. A value that is not known yet looks unset.
    pub fn read(input: &Value) -> Result<Self, Vec<Problem>> {
        let top = Place::default();
        let arguments: Self = problem::read(input, &top)?;
        let lists = [
            ("namespaces", &arguments.namespaces),
            ("except_namespaces", &arguments.except_namespaces),
        ];
        problem::all(lists.map(|(key, globs)| {
            namespace_flaw(globs.as_deref().unwrap_or_default())
                .map_or(Ok(()), |flaw| Err(vec![top.name(key).problem(flaw)]))
        }))?;
        Ok(arguments)
    }

    pub fn with(self, policy: Policy) -> Result<Cleaning, Vec<Problem>> {
        let unset = || {
            let place = Place::default().name("data");
            vec![place.problem("must be \"delete\" or \"keep\"")]
        };
        Ok(Cleaning {
            data: self.data.ok_or_else(unset)?,
            also_delete: self.also_delete.unwrap_or_default(),
            namespaces: self.namespaces,
            except_namespaces: self.except_namespaces.unwrap_or_default(),
            tolerates_misspelling: false,
            refuses_loss: false,
            policy,
        })
    }
}

impl Cleaning {
    /// With no namespace: whether it covers cluster-scoped objects.
    pub fn covers(&self, namespace: Option<&str>) -> bool {
        match namespace {
            None => self.namespaces.is_none() && self.except_namespaces.is_empty(),
            Some(name) => {
                (self.namespaces.as_ref()).is_none_or(|it| any_matches(it, name))
                    && !any_matches(&self.except_namespaces, name)
            }
        }
    }

    /// The namespaces, if all are named in full.
    pub fn exact_namespaces(&self) -> Option<Vec<&str>> {
        self.namespaces.as_ref()?.iter().map(Glob::exact).collect()
    }
}
