//! Folds the mentions of one thing into one entry.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::attempt::{Attempt, Mention, MentionedAs};
use super::history::Resolution;
use super::stored::{StoredId, StoredObject};
use super::{Finding, ReceiptCloudId, Thing};
use crate::catalog;

pub(super) type Judged<'a> = (&'a Attempt<'a>, &'a Mention<'a>, Resolution);

/// Mentions that share one of these are of one thing.
#[derive(PartialEq, Eq, Hash)]
enum Identifier<'a> {
    Object(String),
    Volume(String),
    CloudId(&'a str),
    /// A bare name says nothing across kinds: a bucket and a database may both be `shop`.
    Name(String, &'a str),
}

/// Those that may still bill, and the number that were cleaned up. `all` is oldest first.
pub(super) fn things(all: &[Judged]) -> (Vec<Thing>, usize) {
    let groups = groups(all);
    let mut things: Vec<_> = groups.iter().filter_map(|it| thing(it)).collect();
    things.sort_by_cached_key(|it| it.objects.first().map(ToString::to_string));
    let cleaned_up = groups.len() - things.len();
    (things, cleaned_up)
}

fn object_key(object: &StoredObject) -> String {
    match object.uid.as_str() {
        "" => format!("{} {object}", object.group_kind()),
        uid => uid.to_owned(),
    }
}

/// A leak of a claim or of an attachment has the name of its PersistentVolume for an identifier.
fn is_volume_name(mention: &Mention, id: &StoredId) -> bool {
    let object = mention.object;
    id.r#type().is_none()
        && (object.is_claim() || object.group_kind() == "VolumeAttachment.storage.k8s.io")
}

fn keys<'a>(mention: &'a Mention, typed: &HashSet<&str>) -> Vec<Identifier<'a>> {
    let object = mention.object;
    let mut keys = vec![Identifier::Object(object_key(object))];
    if object.is_volume() {
        keys.push(Identifier::Volume(object.name.clone()));
    } else if object.is_claim() && !object.uid.is_empty() {
        // A provisioner names a claim's volume after the claim's UID.
        keys.push(Identifier::Volume(format!("pvc-{}", object.uid)));
    }
    for stored in mention.cloud_ids.iter().filter(|it| !it.id().is_empty()) {
        let id = stored.id();
        keys.push(if is_volume_name(mention, stored) {
            Identifier::Volume(id.into())
        } else if typed.contains(id)
            || id.contains(['.', '/', ':'])
            || catalog::cloud_commands(id).is_some()
        {
            Identifier::CloudId(id)
        } else {
            Identifier::Name(object.group_kind(), id)
        });
    }
    keys
}

fn groups<'a>(all: &[Judged<'a>]) -> Vec<Vec<Judged<'a>>> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let ids = all.iter().flat_map(|it| &it.1.cloud_ids);
    let typed = ids.filter(|it| it.r#type().is_some()).map(StoredId::id);
    let typed: HashSet<_> = typed.collect();
    let (mut parents, mut first_with) = (Vec::from_iter(0..all.len()), HashMap::new());
    for (index, (_, mention, _)) in all.iter().enumerate() {
        for key in keys(mention, &typed) {
            let other = root(&mut parents, *first_with.entry(key).or_insert(index));
            let own = root(&mut parents, index);
            parents[own] = other;
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, judged) in all.iter().enumerate() {
        let group = groups.entry(root(&mut parents, index)).or_default();
        group.push(*judged);
    }
    groups.into_values().collect()
}

/// Nothing if every mention was cleaned up. Those that were may still know an identifier.
fn thing(group: &[Judged]) -> Option<Thing> {
    let outstanding = || group.iter().filter(|it| it.2 != Resolution::CleanedUp);
    outstanding().next()?;
    let objects: BTreeMap<_, _> = outstanding()
        .map(|it| ((it.1.object.to_string(), &it.1.object.uid), it.1.object))
        .collect();
    // That it blocked an attempt is no news once it was forced or left.
    let is_blocking = |it: &Judged| matches!(it.1.source, MentionedAs::Blocking(_));
    let only_blocks = outstanding().all(is_blocking);
    let mut seen = HashSet::new();
    let findings = outstanding()
        .rev()
        .filter(|it| only_blocks || !is_blocking(it))
        .map(finding)
        .filter(|it| seen.insert((it.reason.clone(), it.why.clone())));
    Some(Thing {
        objects: objects.into_values().cloned().collect(),
        findings: findings.collect(),
        cloud_ids: cloud_ids(group),
    })
}

fn finding(&(attempt, mention, resolution): &Judged) -> Finding {
    let reason = match mention.source {
        MentionedAs::PossibleLeak => "possible_leak",
        MentionedAs::Blocking(_) => "blocking",
        MentionedAs::Kept => "kept",
        MentionedAs::LeftBehind(reason) => reason,
    };
    let since = match resolution {
        Resolution::OnlyClaimDeleted => {
            ". A later step deleted the claim, and none waited for its volume"
        }
        Resolution::Outstanding | Resolution::CleanedUp => "",
    };
    Finding {
        reason: reason.into(),
        why: format!("{}{since}", mention.why),
        is_on_purpose: mention.is_on_purpose,
        subject: attempt.report.subject.clone(),
        file: attempt.file.into(),
    }
}

fn cloud_ids(group: &[Judged]) -> Vec<ReceiptCloudId> {
    let all = || {
        let mentions = group.iter().map(|it| it.1);
        mentions.flat_map(|it| {
            it.cloud_ids
                .iter()
                .map(move |id| (is_volume_name(it, id), id))
        })
    };
    let has_only_volume_names = all().all(|it| it.0);
    let mut types = BTreeMap::<_, Option<&str>>::new();
    for (is_name, id) in all().filter(|it| it.0 == has_only_volume_names) {
        let known = types.entry(id.id()).or_default();
        *known = known.or(id.r#type()).or(is_name.then_some("volume_name"));
    }
    let cloud_id = |(id, known): (&str, Option<&str>)| {
        let check = catalog::cloud_commands(id).filter(|_| !has_only_volume_names);
        let r#type = known.or(check.as_ref().map(|(entry, _)| &*entry.r#type));
        ReceiptCloudId {
            r#type: r#type.unwrap_or("other").into(),
            id: id.into(),
            note: check.as_ref().and_then(|(entry, _)| entry.note.as_deref()),
            commands: check.map(|(_, commands)| commands).unwrap_or_default(),
        }
    };
    types.into_iter().map(cloud_id).collect()
}
