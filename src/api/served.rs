//! The kinds that a cluster serves, and how a spelling such as `pvc` finds one.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use strsim::damerau_levenshtein as distance;
use teardown_support::problem::Invalid;
use teardown_support::words::join;

use super::builtin::{self, is_builtin_group};
use super::kind::{Kind, qualified};

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// An entry of `kinds`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KindPattern {
    /// `pvc`, `Service`, `jobs.batch` or `jobs.v1.batch`.
    Named { name: String, group: Option<String> },
    /// `*.group`.
    Group(String),
    /// `category:name`.
    Category(String),
    /// `*`.
    AllNamespaced,
}

text_argument!(KindPattern);

impl KindPattern {
    /// Exactly this kind, with no chance of meaning one in another group.
    pub fn exactly(kind: &str, group: &str) -> Self {
        Self::Named {
            name: kind.to_lowercase(),
            group: Some(group.to_owned()),
        }
    }

    /// Whether it may mean this kind, judged without discovery. A name with no group means
    /// Kubernetes' own kind if there is one, and else that of any group.
    pub fn may_mean(&self, kind: &Kind) -> bool {
        match self {
            Self::Named {
                name,
                group: Some(group),
            } => is_in_group(kind, group) && kind.is_spelled(name),
            Self::Named { name, group: None } => {
                let mut builtins = builtin::ALL.iter();
                kind.is_spelled(name)
                    && builtins
                        .find(|it| it.is_spelled(name))
                        .is_none_or(|it| it.is(kind))
            }
            Self::Group(group) => kind.group == *group,
            Self::Category(name) => kind.categories.contains(name),
            Self::AllNamespaced => kind.namespaced,
        }
    }
}

impl FromStr for KindPattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let lower = text.to_lowercase();
        let word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let dotted = |part: &str| part.split('.').all(word);
        match (lower.strip_prefix("category:"), lower.split_once('.')) {
            _ if lower == "*" => Ok(Self::AllNamespaced),
            (Some(category), _) if word(category) => Ok(Self::Category(category.into())),
            (_, Some(("*", group))) if dotted(group) => Ok(Self::Group(group.into())),
            (_, Some((name, group))) if word(name) && dotted(group) => Ok(Self::Named {
                name: name.into(),
                group: Some(group.into()),
            }),
            (_, None) if word(&lower) => Ok(Self::Named {
                name: lower,
                group: None,
            }),
            _ => Err(Invalid(format!(
                "{text:?} is not a kind: write one an entry, like \"pvc\", \"Service\", \"jobs.batch\", \"*.batch\" or \"*\""
            ))),
        }
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { name, group } => {
                f.write_str(&qualified(name, group.as_deref().unwrap_or_default()))
            }
            Self::Group(group) => write!(f, "*.{group}"),
            Self::Category(category) => write!(f, "category:{category}"),
            Self::AllNamespaced => f.write_str("*"),
        }
    }
}

/// What discovery says.
#[derive(Clone, Debug, Default)]
pub struct Served {
    pub kinds: Vec<Arc<Kind>>,
    /// Groups that are registered and do not answer, so their kinds are unknown.
    pub unavailable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KindError {
    #[error("kinds: {spelling:?} could mean {choices}; write the one that you mean")]
    Ambiguous { spelling: String, choices: String },
    #[error("kinds: {0}")]
    NearMiss(#[from] NearMiss),
    #[error("kinds: {0:?} cannot be listed and deleted, so there is nothing of it to tear down")]
    NotStored(String),
    #[error(
        "the API group {group} is unavailable, so it is unknown whether any {spelling:?} remain; bring back or delete its APIService"
    )]
    Unavailable { spelling: String, group: String },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{spelling:?} is not served; did you mean {suggestion:?}?")]
pub struct NearMiss {
    pub spelling: String,
    pub suggestion: String,
}

impl Served {
    /// What validation can check with no cluster.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Served> = LazyLock::new(|| Served {
            kinds: builtin::ALL.clone(),
            unavailable: Vec::new(),
        });
        &BUILTIN
    }

    pub fn find(&self, kind: &str, group: &str) -> Option<&Arc<Kind>> {
        self.kinds
            .iter()
            .find(|it| it.stored && it.kind == kind && it.group == group)
    }

    /// The kinds that a pattern means: none, if they are not served.
    pub fn resolve(&self, pattern: &KindPattern) -> Result<Vec<Arc<Kind>>, KindError> {
        let stored = |keep: &dyn Fn(&Kind) -> bool| {
            self.kinds
                .iter()
                .filter(|kind| kind.stored && keep(kind))
                .cloned()
                .collect()
        };
        let (found, group) = match pattern {
            KindPattern::Named { name, group } => {
                match self.named(pattern, name, group.as_deref())? {
                    Some(kind) => return Ok(vec![kind]),
                    None => (Vec::new(), group.as_deref()),
                }
            }
            KindPattern::Group(group) => (stored(&|kind| kind.group == *group), Some(&**group)),
            // Only CRDs and built-in kinds are expected in a category, and neither is ever stale.
            KindPattern::Category(name) => {
                return Ok(stored(&|kind| kind.categories.contains(name)));
            }
            KindPattern::AllNamespaced => {
                (stored(&|kind| kind.namespaced && !kind.is_event()), None)
            }
        };
        // Metrics APIs compute their answers, so nothing can be left in one.
        let hides = |down: &&String| match group {
            Some(group) => {
                group == *down
                    || group
                        .split_once('.')
                        .is_some_and(|(v, rest)| is_version(v) && rest == *down)
            }
            None => !down.ends_with("metrics.k8s.io"),
        };
        match self.unavailable.iter().find(hides) {
            Some(down) => Err(KindError::Unavailable {
                spelling: pattern.to_string(),
                group: down.clone(),
            }),
            None => Ok(found),
        }
    }

    fn named(
        &self,
        pattern: &KindPattern,
        name: &str,
        group: Option<&str>,
    ) -> Result<Option<Arc<Kind>>, KindError> {
        let mut found: Vec<_> = (self.kinds.iter())
            .filter(|kind| group.is_none_or(|group| is_in_group(kind, group)))
            .filter(|kind| kind.is_spelled(name))
            .collect();
        // As in kubectl, `pods` are the core ones. Between CRDs we do not guess.
        let rank = |kind: &Kind| {
            (
                !kind.stored,
                !is_builtin_group(&kind.group),
                !kind.group.is_empty(),
            )
        };
        let best = found.iter().map(|kind| rank(kind)).min();
        found.retain(|kind| Some(rank(kind)) == best);
        match found[..] {
            [] => Ok(None),
            [kind] if kind.stored => Ok(Some(kind.clone())),
            [_] => Err(KindError::NotStored(pattern.to_string())),
            _ => Err(KindError::Ambiguous {
                spelling: pattern.to_string(),
                choices: join(found, " or "),
            }),
        }
    }

    /// For a pattern that found nothing: the error, if it looks like a typing mistake.
    pub fn near_miss(&self, pattern: &KindPattern) -> Option<NearMiss> {
        let near_group = |kind: &Kind, group: &str| {
            !self.kinds.iter().any(|other| other.group == group)
                && (is_typo(group, &kind.group) || kind.group.starts_with(&format!("{group}.")))
        };
        let suggest = |kind: &Arc<Kind>| match pattern {
            KindPattern::Named { name, group } => {
                let near = match group {
                    Some(group) if !is_in_group(kind, group) => {
                        near_group(kind, group) && kind.is_spelled(name)
                    }
                    _ => kind.spellings().any(|it| is_typo(name, &it)),
                };
                near.then(|| kind.to_string())
            }
            KindPattern::Group(group) => {
                near_group(kind, group).then(|| format!("*.{}", kind.group))
            }
            KindPattern::Category(_) | KindPattern::AllNamespaced => None,
        };
        let suggestion = match pattern {
            // kubectl's `all` is a category, and far from all.
            KindPattern::Named { name, group: None } if name == "all" => "*".to_owned(),
            _ => self
                .kinds
                .iter()
                .filter(|kind| kind.stored)
                .find_map(suggest)?,
        };
        Some(NearMiss {
            spelling: pattern.to_string(),
            suggestion,
        })
    }
}

fn is_in_group(kind: &Kind, group: &str) -> bool {
    let (version, rest) = group.split_once('.').unwrap_or((group, ""));
    kind.group == group || (is_version(version) && kind.group == rest)
}

fn is_version(text: &str) -> bool {
    text.strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Short names differ by a letter all the time (`ks`, `ds`), so they get less room.
fn is_typo(typed: &str, real: &str) -> bool {
    let room = match typed.len().min(real.len()) {
        0..=2 => 0,
        3..=11 => 1,
        _ => 2,
    };
    distance(typed, real) <= room
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::builtin::Builtin;

    fn served(unavailable: &[&str]) -> Served {
        let custom = |kind: &str, group: &str| {
            Arc::new(Kind {
                group: group.into(),
                kind: kind.into(),
                plural: format!("{}s", kind.to_lowercase()),
                aliases: Vec::new(),
                ..Kind::clone(Builtin::Pod.kind())
            })
        };
        let mut served = Served::builtin().clone();
        served.kinds.extend([
            custom("Service", "serving.knative.dev"),
            custom("Gateway", "networking.istio.io"),
            custom("Gateway", "gateway.networking.k8s.io"),
            custom("HelmRelease", "helm.toolkit.fluxcd.io"),
        ]);
        served.unavailable = unavailable.iter().map(|group| group.to_string()).collect();
        served
    }

    fn outcome(served: &Served, spelling: &str) -> String {
        let pattern = spelling.parse().unwrap();
        match served.resolve(&pattern) {
            Ok(kinds) if kinds.is_empty() => match served.near_miss(&pattern) {
                Some(NearMiss { suggestion, .. }) => format!("meant {suggestion}"),
                _ => "nothing".into(),
            },
            Ok(kinds) => join(kinds, " "),
            Err(KindError::Unavailable { .. }) => "unknown".into(),
            Err(KindError::Ambiguous { .. }) => "ambiguous".into(),
            Err(other) => other.to_string(),
        }
    }

    #[test]
    fn spellings_find_one_kind_or_say_why_not() {
        let served = served(&[]);
        for (spelling, expected) in [
            ("pvc", "persistentvolumeclaims"),
            ("Service", "services"),
            (
                "services.serving.knative.dev",
                "services.serving.knative.dev",
            ),
            ("deployments.v1.apps", "deployments.apps"),
            ("HelmRelease", "helmreleases.helm.toolkit.fluxcd.io"),
            ("*.batch", "cronjobs.batch jobs.batch"),
            ("gateways", "ambiguous"),
            ("servcies", "meant services"),
            ("pvcs", "meant persistentvolumeclaims"),
            ("deployments.app", "meant deployments.apps"),
            (
                "helmreleases.helm",
                "meant helmreleases.helm.toolkit.fluxcd.io",
            ),
            ("*.bacth", "meant *.batch"),
            ("all", "meant *"),
            ("ks", "nothing"),
            ("nodepools.karpenter.sh", "nothing"),
        ] {
            assert_eq!(outcome(&served, spelling), expected, "{spelling}");
        }
    }

    #[test]
    fn a_group_that_is_down_is_unknown_not_empty() {
        let down = served(&["wardle.example.com"]);
        for spelling in [
            "flunders",
            "flunders.wardle.example.com",
            "*.wardle.example.com",
            "*",
        ] {
            assert_eq!(outcome(&down, spelling), "unknown", "{spelling}");
        }
        assert_eq!(outcome(&down, "pods"), "pods");
        assert_eq!(outcome(&down, "nodepools.karpenter.sh"), "nothing");
        assert_eq!(outcome(&served(&["metrics.k8s.io"]), "flunders"), "nothing");
    }
}
