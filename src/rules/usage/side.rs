//! The two sides of a usage: as written, and as a cluster serves them.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use teardown_support::problem::{Place, Problem, both};

use crate::api::{Kind, KindError, KindPattern, LabelSelector, Name, Served};
use crate::cluster::{Detail, Query};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct UsageSideArguments {
    /// One kind, as kubectl spells it: `pvc`, `Service`, `subnets.ec2.aws.upbound.io`.
    pub kind: KindPattern,
    /// Required for a namespaced kind, and refused for a cluster-scoped one.
    pub namespace: Option<Name>,
    /// The object's exact name. Set this or `labels`.
    pub name: Option<String>,
    /// A label selector, for every object that it matches. Set this or `name`.
    pub labels: Option<LabelSelector>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    Name(String),
    Labels(LabelSelector),
}

/// One side of a usage. `K` is its kind, as spelled or as served.
#[derive(Clone, Debug, PartialEq)]
pub struct UsageSide<K = Arc<Kind>> {
    pub kind: K,
    pub namespace: Option<Name>,
    pub pick: Pick,
}

/// `of` cannot be deleted while `by` exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage<K = KindPattern> {
    pub of: UsageSide<K>,
    pub by: UsageSide<K>,
}

/// Why a side has no kind in this cluster.
pub enum Unresolved {
    /// Its CRD may be on its way.
    NotServed(Problem),
    Wrong(Problem),
}

impl UsageSideArguments {
    /// Checks what can be checked with no cluster.
    pub fn check(&self, at: &Place) -> Result<UsageSide<KindPattern>, Vec<Problem>> {
        let kind = match &self.kind {
            KindPattern::Named { .. } => Ok(self.kind.clone()),
            _ => Err(at
                .name("kind")
                .problem("must be one kind, with no wildcard or category")),
        };
        let pick = match (&self.name, &self.labels) {
            (Some(name), None) if is_exact_name(name) => Ok(Pick::Name(name.clone())),
            (Some(name), None) => Err(at.name("name").problem(format!(
                "{name:?} is not the exact name of an object; use namespace for its namespace, and labels for several objects"
            ))),
            (None, Some(labels)) => Ok(Pick::Labels(labels.clone())),
            (Some(_), Some(_)) => Err(at.name("labels").problem("set name or labels, not both")),
            (None, None) => Err(at.problem("set name or labels")),
        };
        let (kind, pick) = both(kind.map_err(|it| vec![it]), pick.map_err(|it| vec![it]))?;
        let target = UsageSide {
            kind,
            namespace: self.namespace.clone(),
            pick,
        };
        // Any other kind needs the cluster.
        if let Ok([builtin]) = Served::builtin().resolve(&target.kind).as_deref() {
            target.with_kind(builtin, at).map_err(|it| vec![it])?;
        }
        Ok(target)
    }
}

fn is_exact_name(name: &str) -> bool {
    let refused = |c: char| c.is_whitespace() || c.is_control() || "/%*?,=\\".contains(c);
    !matches!(name, "" | "." | "..") && name.len() <= 253 && !name.contains(refused)
}

impl UsageSide<KindPattern> {
    fn resolve(&self, served: &Served, at: &Place) -> Result<UsageSide, Unresolved> {
        let problem = |error: KindError| {
            let message = error.to_string();
            at.name("kind")
                .problem(message.trim_start_matches("kinds: "))
        };
        match served.resolve(&self.kind).as_deref() {
            Ok([kind, ..]) => self.with_kind(kind, at).map_err(Unresolved::Wrong),
            Ok([]) => Err(match served.near_miss(&self.kind) {
                Some(error) => Unresolved::Wrong(problem(error.into())),
                None => Unresolved::NotServed(at.name("kind").problem(format!(
                    "{:?} is not served; make the usage depend on what installs its CRD",
                    self.kind.to_string()
                ))),
            }),
            Err(error @ KindError::Unavailable { .. }) => {
                Err(Unresolved::NotServed(problem(error.clone())))
            }
            Err(error) => Err(Unresolved::Wrong(problem(error.clone()))),
        }
    }

    fn with_kind(&self, kind: &Arc<Kind>, at: &Place) -> Result<UsageSide, Problem> {
        let at = at.name("namespace");
        match (kind.namespaced, &self.namespace) {
            (true, None) => Err(at.problem(format!("is required, since {kind} are namespaced"))),
            (false, Some(_)) => {
                Err(at.problem(format!("must be left out, since {kind} are cluster-scoped")))
            }
            _ => Ok(UsageSide {
                kind: kind.clone(),
                namespace: self.namespace.clone(),
                pick: self.pick.clone(),
            }),
        }
    }
}

impl UsageSide {
    pub fn query(&self) -> Query {
        let namespace = self.namespace.as_ref().map(Name::as_str);
        let query = Query::new(&self.kind, namespace, Detail::Metadata);
        match &self.pick {
            Pick::Name(name) => query.with_fields(format!("metadata.name={name}")),
            Pick::Labels(labels) => query.labelled(labels.to_string()),
        }
    }
}

impl<K: fmt::Display> fmt::Display for UsageSide<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = &self.kind;
        match (&self.pick, &self.namespace) {
            (Pick::Name(name), Some(namespace)) => write!(f, "{kind} {namespace}/{name}"),
            (Pick::Name(name), None) => write!(f, "{kind} {name}"),
            (Pick::Labels(labels), Some(namespace)) => {
                write!(f, "{kind} with {labels} in {namespace}")
            }
            (Pick::Labels(labels), None) => write!(f, "{kind} with {labels}"),
        }
    }
}

impl Usage {
    pub fn new(of: &UsageSideArguments, by: &UsageSideArguments) -> Result<Self, Vec<Problem>> {
        let at = Place::default();
        let (of, by) = both(of.check(&at.name("of")), by.check(&at.name("by")))?;
        let usage = Self { of, by };
        usage.refuse_self_use().map_err(|it| vec![it])?;
        Ok(usage)
    }

    pub fn resolve(&self, served: &Served) -> Result<Usage<Arc<Kind>>, Unresolved> {
        let at = Place::default();
        let (of, by) = match (
            self.of.resolve(served, &at.name("of")),
            self.by.resolve(served, &at.name("by")),
        ) {
            (Ok(of), Ok(by)) => (of, by),
            (_, Err(error @ Unresolved::Wrong(_))) | (Err(error), _) | (_, Err(error)) => {
                return Err(error);
            }
        };
        let usage = Usage { of, by };
        usage.refuse_self_use().map_err(Unresolved::Wrong)?;
        Ok(usage)
    }
}

impl<K: PartialEq> Usage<K> {
    fn refuse_self_use(&self) -> Result<(), Problem> {
        if self.of == self.by {
            let message = "selects the same objects as of, and nothing can wait for itself";
            return Err(Place::default().name("by").problem(message));
        }
        Ok(())
    }
}

impl<K: fmt::Display> fmt::Display for Usage<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "usage of {} by {}", self.of, self.by)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse_yaml;

    #[test]
    fn bad_arguments_are_named() {
        let arguments = |text| serde_json::from_value(parse_yaml(text).unwrap()).unwrap();
        let of = arguments("{kind: pv, name: a}");
        for (by, expected) in [
            ("{kind: ClusterRole, name: 'system:b'}", ""),
            ("{kind: things, labels: a=b}", ""),
            ("{kind: '*.a.io', name: b}", "by.kind"),
            ("{kind: pv}", "by"),
            ("{kind: pv, name: b, labels: a=b}", "by.labels"),
            ("{kind: pv, name: 'b-*'}", "by.name"),
            ("{kind: pv, name: ''}", "by.name"),
            ("{kind: pvc, name: a/b}", "by.name"),
            ("{kind: pvc, name: b}", "by.namespace"),
            ("{kind: pv, namespace: a, name: b}", "by.namespace"),
            ("{kind: pv, name: a}", "by"),
        ] {
            let problems = Usage::new(&of, &arguments(by)).err().unwrap_or_default();
            let places: String = problems.iter().map(|it| it.place.to_string()).collect();
            assert_eq!(places, expected, "{by}");
        }
    }
}
