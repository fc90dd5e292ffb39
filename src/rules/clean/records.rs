//! The DNS records of what goes: how long their controller needs, and which it will never remove.

use std::sync::Arc;
use std::time::Duration;

use super::dns::DnsSync;
use super::topology::{Topology, Vertex};
use super::traits::KindDetails;
use crate::model::{Health, Identity};
use crate::report::left_behind::DNS_NAME;
use crate::report::{CloudId, LeftObject};
use crate::rules::leftover::{LeftFor, Leftover, RecordsStay};

/// A longer interval is taken to mean that nobody waits for it.
const LONGEST_WAIT: Duration = Duration::from_secs(20 * 60);

#[derive(Debug, Default)]
pub struct Records {
    /// Something is still to go that may have a record.
    pub has_sources: bool,
    /// Each controller, and the time that it needs once the last of those has gone.
    pub waits: Vec<(Arc<Identity>, Duration)>,
    pub left: Vec<Leftover>,
}

impl Records {
    pub(super) fn of<'v>(
        topology: &Topology<'_>,
        going: impl Iterator<Item = &'v Vertex<'v>>,
    ) -> Self {
        // With no address yet, there is nothing for a record to point at.
        let is_published = |it: &&Vertex<'_>| match it.addresses() {
            Some(addresses) => addresses.len() > it.traits.dns_names.len(),
            None => !it.traits.dns_names.is_empty(),
        };
        let sources: Vec<_> = going.filter(is_published).collect();
        let mut records = Self {
            has_sources: !sources.is_empty(),
            ..Self::default()
        };
        for vertex in topology.vertices.iter().filter(|_| !sources.is_empty()) {
            let Some(KindDetails::Workload(installation, Some(sync))) = vertex.details() else {
                continue;
            };
            let controller = vertex.object.id.clone();
            let why = match sync.removes_within {
                None => RecordsStay::Policy,
                Some(_) if installation.health != Health::Running => RecordsStay::NotRunning,
                Some(time) if time > LONGEST_WAIT => RecordsStay::Interval,
                Some(time) => {
                    records.waits.push((controller, time));
                    continue;
                }
            };
            let with_names = |source: &&Vertex<'_>| {
                let cloud_ids = names_of(&[sync], source);
                (!cloud_ids.is_empty()).then(|| LeftObject {
                    cloud_ids,
                    ..LeftObject::of(&source.object.id)
                })
            };
            for of_a_kind in sources.chunk_by(|a, b| a.object.id.kind.is(&b.object.id.kind)) {
                let objects: Vec<_> = of_a_kind.iter().filter_map(with_names).collect();
                records.left.extend((!objects.is_empty()).then(|| Leftover {
                    cause: LeftFor::DnsRecords(controller.clone(), why),
                    effect: None,
                    objects,
                }));
            }
        }
        records
    }
}

pub(super) fn controllers<'a>(topology: &Topology<'a>) -> Vec<&'a DnsSync> {
    let sync = |it: &Vertex<'a>| match it.details()? {
        KindDetails::Workload(_, sync) => sync.as_ref(),
        _ => None,
    };
    topology.vertices.iter().filter_map(sync).collect()
}

/// Those of its names that one of these controllers publishes.
pub(super) fn names_of(controllers: &[&DnsSync], source: &Vertex<'_>) -> Vec<CloudId> {
    let names = source
        .traits
        .dns_names
        .iter()
        .filter(|name| controllers.iter().any(|it| it.manages(name)));
    names
        .map(|name| CloudId {
            r#type: DNS_NAME,
            id: name.clone(),
        })
        .collect()
}
