//! Fills the catalog's `{placeholders}`. Only plain identifiers get in, so none is taken for a glob,
//! an option, or a file that the client should read.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::cloud::CloudFacts;

pub fn is_plain(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && !text.contains("://")
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "._:/@+=,-".contains(it))
}

/// Each may have several values, or none.
#[derive(Clone, Default, PartialEq)]
pub struct Placeholders(BTreeMap<String, BTreeSet<String>>);

impl Placeholders {
    pub fn of(uid: Option<&str>, facts: &CloudFacts) -> Self {
        let mut all = Self::default();
        all.add("name", facts.cluster_name.clone());
        all.add("account", facts.account.clone());
        all.add("region", facts.region.clone());
        all.add("uid", uid.map(String::from));
        all.add("hash", uid.map(gke_hash));
        // A short one would match other clusters' names.
        let ingress = facts.ingress_uid.as_ref().filter(|it| it.len() >= 8);
        all.add("ingress", ingress.cloned());
        all.add(
            "short ingress",
            ingress.map(|it| it.chars().take(8).collect()),
        );
        let balancer = |uid: &String| {
            format!("a{}", uid.replace('-', ""))
                .chars()
                .take(32)
                .collect()
        };
        all.add("service", facts.service_uids.iter().map(balancer));
        all.add("instance", facts.instances.iter().cloned());
        // Only a name with its claim's UID is no other cluster's.
        let names = facts.volumes.iter().map(|it| it.name.clone());
        all.add(
            "volume",
            names.filter(|it| it.strip_prefix("pvc-").is_some_and(|uid| uid.len() == 36)),
        );
        all
    }

    /// Those that say where a command runs.
    pub fn for_commands(&self) -> Self {
        let kept = self
            .0
            .iter()
            .filter(|it| ["account", "region"].contains(&&**it.0));
        Self(
            kept.map(|(name, values)| (name.clone(), values.clone()))
                .collect(),
        )
    }

    pub fn add(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        let plain = values.into_iter().filter(|it| is_plain(it));
        self.0.entry(name.into()).or_default().extend(plain);
    }

    /// One for each value. None if a placeholder has no value.
    pub fn fill(&self, template: &str) -> Vec<String> {
        let Some((before, name, after)) = split(template) else {
            return vec![template.into()];
        };
        let (values, endings) = (self.0.get(name).into_iter().flatten(), &self.fill(after));
        values
            .flat_map(|value| {
                endings
                    .iter()
                    .map(move |ending| format!("{before}{value}{ending}"))
            })
            .collect()
    }

    /// Or the first placeholder that has no value.
    pub fn command<'a>(&self, words: &'a [String]) -> Result<Vec<String>, &'a str> {
        let word = |it: &'a String| {
            self.fill(it)
                .pop()
                .ok_or(names_in(it).next().unwrap_or_default())
        };
        words.iter().map(word).collect()
    }
}

fn split(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once('{')?;
    rest.split_once('}')
        .map(|(name, after)| (before, name, after))
}

pub fn names_in(template: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(split(template), |it| split(it.2)).map(|it| it.1)
}

/// <https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/common.go>
fn gke_hash(uid: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, uid.as_bytes());
    digest
        .as_ref()
        .iter()
        .take(8)
        .filter_map(|it| char::from_digit(u32::from(*it) % 36, 36))
        .collect()
}
