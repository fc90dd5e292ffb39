//! Decides, from a cloud's lists, what is gone and what was the cluster's. These declarations are `verify -o json`.

use std::net::IpAddr;

use jiff::SignedDuration;
use jiff::Timestamp;
use serde::Serialize;

use super::inventory::{Inventory, Item, Pattern};
use super::placeholders::{Placeholders, names_in};
use super::script::{self, Commands};
use crate::api::{Glob, any_matches};
use crate::catalog;
use crate::catalog::clouds::{Cloud, CloudName, Fields, Mark, ResourceType};
use crate::model::cloud::CloudFacts;
use crate::report::receipt::{StoredObject, Thing};

/// How long after its last report a cluster's controllers may still have made something.
const REST_OF_A_DESTROY: SignedDuration = SignedDuration::from_hours(1);

pub struct Question<'a> {
    pub uid: Option<&'a str>,
    pub facts: CloudFacts,
    pub things: &'a [Thing],
    /// The account or region, if only a flag gives it. What is not found there may be in another.
    pub unproven_places: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct ClusterResult {
    pub cluster_uid: Option<String>,
    pub cloud: Option<CloudName>,
    pub cluster_name: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    /// Why no search was made, though one is due.
    pub not_searched: Option<String>,
    pub could_not_ask: Vec<String>,
    /// Those of the receipt.
    pub entries: Vec<Entry>,
    /// In the order in which to delete them.
    pub findings: Vec<Finding>,
    /// It fails unless the credentials are for the cluster's account.
    #[serde(skip)]
    pub account_check: Option<String>,
}

#[derive(Serialize)]
pub struct Entry {
    pub objects: Vec<StoredObject>,
    pub cloud_ids: Vec<String>,
    pub state: State,
}

/// An entry has the greatest of its identifiers'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Gone,
    /// It has no identifier, and the search would have found what it stands for.
    Searched,
    Kept,
    NotChecked,
    CouldNotAsk,
    StillThere,
}

#[derive(Serialize)]
pub struct Finding {
    pub r#type: &'static str,
    pub id: String,
    pub certainty: Certainty,
    pub why: String,
    pub is_kept: bool,
    #[serde(skip)]
    pub commands: Commands,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Proven,
    Likely,
}

impl ClusterResult {
    fn has_leaks(&self) -> bool {
        self.findings.iter().any(|it| !it.is_kept)
            || self.entries.iter().any(|it| it.state == State::StillThere)
    }

    pub fn is_clean(&self) -> bool {
        !self.has_leaks()
            && self.not_searched.is_none()
            && self.could_not_ask.is_empty()
            && self.entries.iter().all(|it| it.state <= State::Kept)
    }

    pub fn may_change(&self) -> bool {
        self.has_leaks() || self.not_searched.is_some() || !self.could_not_ask.is_empty()
    }
}

impl Question<'_> {
    pub fn placeholders(&self) -> Placeholders {
        Placeholders::of(self.uid, &self.facts)
    }

    fn result(&self, state: impl Fn(&Thing) -> State) -> ClusterResult {
        let entry = |it: &Thing| Entry {
            objects: it.objects.clone(),
            cloud_ids: ids(it).map(String::from).collect(),
            state: state(it),
        };
        ClusterResult {
            cluster_uid: self.uid.map(String::from),
            cloud: self.facts.cloud,
            cluster_name: self.facts.cluster_name.clone(),
            account: self.facts.account.clone(),
            region: self.facts.region.clone(),
            entries: self.things.iter().map(entry).collect(),
            ..ClusterResult::default()
        }
    }
}

fn ids(thing: &Thing) -> impl Iterator<Item = &str> {
    thing
        .cloud_ids
        .iter()
        .filter(|it| it.r#type != "volume_name")
        .map(|it| &*it.id)
}

pub fn unchecked(question: &Question<'_>) -> ClusterResult {
    let why = "nothing shows that the cluster was on AWS or Google Cloud. If it was, ask for it alone, with --cloud";
    ClusterResult {
        not_searched: Some(why.into()),
        ..question.result(|_| State::NotChecked)
    }
}

pub fn judge(
    cloud: &'static Cloud,
    question: &Question<'_>,
    inventory: &Inventory,
) -> ClusterResult {
    let judge = Judge {
        cloud,
        question,
        inventory,
        known: question.placeholders(),
    };
    let mut could_not_ask = match inventory {
        Err(why) => vec![why.clone()],
        Ok(lists) => lists
            .iter()
            .filter_map(|(kind, it)| Some(format!("{kind}: {}", it.as_ref().err()?)))
            .collect(),
    };
    could_not_ask.extend(question.facts.is_partial.then(|| {
        "for what is named after Services or volumes, since the clean-up could not list those"
            .into()
    }));
    let is_due = !question.facts.is_shared;
    let not_searched = judge.reason_not_to_search().filter(|_| is_due);
    let is_searched = is_due && not_searched.is_none();
    let is_complete = is_searched && could_not_ask.is_empty();
    ClusterResult {
        findings: if is_searched {
            judge.search()
        } else {
            Vec::new()
        },
        account_check: script::account_check(cloud, &judge.known),
        not_searched,
        could_not_ask,
        ..question.result(|it| judge.state(it, is_complete))
    }
}

struct Judge<'a> {
    cloud: &'static Cloud,
    question: &'a Question<'a>,
    inventory: &'a Inventory,
    known: Placeholders,
}

/// A report may have a path where the cloud has the last part, and the other way round.
fn is_called(kind: &ResourceType, item: &Item, id: &str) -> bool {
    let ends = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    let by_project = |it: &str| it.split_once("projects/").map_or(it, |it| it.1).to_owned();
    ends(&by_project(id), &by_project(&item.id))
        || kind
            .names
            .iter()
            .filter_map(|it| item.get(it))
            .any(|it| it.eq_ignore_ascii_case(id))
}

impl Judge<'_> {
    fn items(&self, kind: &ResourceType) -> Option<&[Item]> {
        self.inventory
            .as_ref()
            .ok()?
            .get(&*kind.r#type)?
            .as_deref()
            .ok()
    }

    fn patterns<'f>(&self, all: impl IntoIterator<Item = &'f Fields>) -> Vec<Pattern> {
        all.into_iter()
            .map(|it| Pattern::of(it, &self.known))
            .collect()
    }

    /// What a live cluster's controllers have made is no leak.
    fn reason_not_to_search(&self) -> Option<String> {
        if self.known.fill("{name}").is_empty() {
            return Some("the cluster's name is not known, so it may still exist. Give it with --cluster-name".into());
        }
        if self.question.facts.cloud == Some(CloudName::Gcp) && self.question.uid.is_none() {
            return Some(
                "GKE's marks are made from the cluster's UID. Give it with --cluster-uid".into(),
            );
        }
        self.cloud.live.iter().find_map(|kind| {
            let Some(items) = self.items(kind) else {
                return Some("it could not be asked whether the cluster still exists".into());
            };
            let (marks, unless) = (
                self.patterns(kind.marks.iter().map(|it| &it.has)),
                self.patterns(&kind.unless),
            );
            let live = items.iter().find(|item| {
                marks.iter().any(|it| it.matches(item)) && !unless.iter().any(|it| it.matches(item))
            })?;
            Some(format!(
                "a cluster of that name exists, as the {} {} shows",
                kind.r#type, live.id
            ))
        })
    }

    fn state(&self, thing: &Thing, is_searched: bool) -> State {
        let of_id = |id| {
            self.state_of(id).map(|kind| match kind {
                Some((kind, item)) if thing.is_kept_on_purpose() || self.is_kept(kind, item) => {
                    State::Kept
                }
                Some(_) => State::StillThere,
                None => State::Gone,
            })
        };
        let is_covered = |it: &StoredObject| {
            let kind = it.group_kind();
            is_searched
                && (any_matches(&self.cloud.searched_kinds, &kind)
                    || catalog::has(|file| &file.free_kinds, &kind))
        };
        let without_ids = if thing.objects.iter().all(is_covered) {
            State::Searched
        } else {
            State::NotChecked
        };
        ids(thing)
            .map(|id| of_id(id).unwrap_or_else(|unknown| unknown))
            .max()
            .unwrap_or(without_ids)
    }

    /// What has this identifier, if every list that could have it was read.
    fn state_of(&self, id: &str) -> Result<Option<(&ResourceType, &Item)>, State> {
        let kinds = || self.cloud.resources.iter();
        let found = kinds().find_map(|kind| {
            Some((
                kind,
                self.items(kind)?
                    .iter()
                    .find(|it| is_called(kind, it, id))?,
            ))
        });
        let is_for_it = |shape: &String| match &**shape {
            "IP" => id.parse::<IpAddr>().is_ok(),
            _ => self
                .known
                .fill(shape)
                .iter()
                .any(|it| Glob::new(it).matches(id)),
        };
        let answering = Vec::from_iter(kinds().filter(|it| it.answers_for.iter().any(is_for_it)));
        match found {
            Some(found) => Ok(Some(found)),
            None if self.inventory.is_err()
                || answering.iter().any(|it| self.items(it).is_none()) =>
            {
                Err(State::CouldNotAsk)
            }
            None if answering.is_empty() => Err(State::NotChecked),
            None if !self.is_the_right_place() => Err(State::NotChecked),
            None => Ok(None),
        }
    }

    fn is_the_right_place(&self) -> bool {
        let is_shown = |place: &String| {
            self.question
                .things
                .iter()
                .flat_map(ids)
                .any(|id| id.contains(place))
        };
        self.question.unproven_places.iter().all(is_shown)
    }

    fn is_kept(&self, kind: &ResourceType, item: &Item) -> bool {
        let mut kept = self
            .question
            .things
            .iter()
            .filter(|it| it.is_kept_on_purpose())
            .flat_map(ids);
        kept.any(|id| is_called(kind, item, id)) || self.volumes_of(kind, item).contains(&true)
    }

    /// For each time that its PersistentVolume was seen: whether the disk was to be kept.
    fn volumes_of(&self, kind: &ResourceType, item: &Item) -> Vec<bool> {
        let names = ["CSIVolumeName", "/name"].map(|it| item.get(it));
        let seen = self
            .question
            .facts
            .volumes
            .iter()
            .filter(|_| kind.holds_data);
        let is_its = |name: &String| names.iter().flatten().any(|it| it == name);
        seen.filter(|it| is_called(kind, item, &it.handle) || is_its(&it.name))
            .map(|it| it.is_kept)
            .collect()
    }

    /// One thing may prove another, so it goes on until no more is proven.
    fn search(&self) -> Vec<Finding> {
        let mut known = self.known.clone();
        loop {
            let (before, mut all) = (known.clone(), Vec::new());
            for kind in &self.cloud.resources {
                for (item, finding) in self.findings(kind, &before) {
                    if finding.certainty == Certainty::Proven {
                        known.add(&format!("proven {}", kind.r#type), [item.id.clone()]);
                        for key in &kind.gives {
                            known.add(&format!("proven {key}"), item.all(key));
                        }
                    }
                    all.push(finding);
                }
            }
            if known == before {
                return all;
            }
        }
    }

    fn findings(&self, kind: &'static ResourceType, known: &Placeholders) -> Vec<(&Item, Finding)> {
        let marks = Vec::from_iter(
            kind.marks
                .iter()
                .map(|it| (it, Pattern::of(&it.has, known))),
        );
        let (unless, in_use) = (
            self.patterns(self.cloud.never.iter().chain(&kind.unless)),
            self.patterns(&kind.in_use),
        );
        let ties = Vec::from_iter(kind.tied_by.iter().map(|it| Pattern::of(it, known)));
        let finding = |item: &Item| {
            let is_tied = ties.iter().any(|it| it.matches(item));
            let matching = marks.iter().filter(|it| it.1.matches(item));
            let (certainty, why) = matching
                .filter_map(|it| self.weigh(kind, item, it.0, is_tied))
                .min_by_key(|it| it.0)?;
            let is_kept = self.is_kept(kind, item);
            let commands = match () {
                _ if is_kept => Commands::None("it is kept"),
                _ if certainty != Certainty::Proven => {
                    Commands::None("it is not proven to be this cluster's")
                }
                _ if in_use.iter().any(|it| it.matches(item)) => {
                    Commands::None("it is in use. Ask again afterwards")
                }
                _ if kind.holds_data && self.volumes_of(kind, item).is_empty() => {
                    Commands::None("no report shows that its data was meant to go")
                }
                _ => script::commands(self.cloud, kind, item, known),
            };
            Some(Finding {
                r#type: &kind.r#type,
                id: item.id.clone(),
                certainty,
                why,
                is_kept,
                commands,
            })
        };
        let items = self.items(kind).unwrap_or_default().iter();
        items
            .filter(|item| !unless.iter().any(|it| it.matches(item)))
            .filter_map(|item| Some((item, finding(item)?)))
            .collect()
    }

    /// Nothing if the mark is another cluster's, or says of no cluster.
    fn weigh(
        &self,
        kind: &ResourceType,
        item: &Item,
        mark: &Mark,
        is_tied: bool,
    ) -> Option<(Certainty, String)> {
        let (facts, by) = (&self.question.facts, &mark.by);
        let names = Vec::from_iter(
            mark.has
                .iter()
                .flat_map(|(key, value)| names_in(key).chain(names_in(value))),
        );
        let mut seen = self
            .question
            .things
            .iter()
            .flat_map(ids)
            .chain(facts.instances.union(&facts.references).map(String::as_str));
        let proven = |how: &str| Some((Certainty::Proven, format!("{by} made it, and {how}")));
        if mark.is_doubtful {
            return Some((
                Certainty::Likely,
                "it refers to what is left, and has no controller's mark".into(),
            ));
        } else if names.iter().any(|it| !["name", "region"].contains(it)) {
            return proven("its mark has an identifier that only this cluster had");
        } else if seen.any(|id| is_called(kind, item, id)) {
            return proven("a report has its identifier");
        } else if names.is_empty() {
            return None;
        }
        let field = |pointer: &Option<String>| item.get(pointer.as_deref()?);
        let is_in_network = field(&kind.network)
            .zip(facts.network.as_ref())
            .map(|(its, ours)| its == *ours);
        let created = field(&kind.created).and_then(|it| it.parse::<Timestamp>().ok());
        match (
            is_in_network,
            created.zip(facts.created_at).map(|(its, ours)| its >= ours),
        ) {
            (Some(false), _) | (_, Some(false)) => None,
            _ if created
                .zip(facts.seen_at)
                .is_some_and(|(its, seen)| its.duration_since(seen) > REST_OF_A_DESTROY) =>
            {
                Some((
                    Certainty::Likely,
                    format!(
                        "{by} made it for a cluster of this name, which may have been a later one"
                    ),
                ))
            }
            (_, Some(true)) => proven("it has the cluster's name and is newer than the cluster"),
            (Some(true), _) if is_tied => proven("it belongs to something else that is proven"),
            (_, None) => Some((
                Certainty::Likely,
                format!(
                    "{by} made it for a cluster of this name, which may have been an earlier one"
                ),
            )),
        }
    }
}
