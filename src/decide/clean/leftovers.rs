//! Says what stays and why, and what would remove it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Rules;
use super::grounds::{Ground, effect, is_not_permitted};
use super::holders::{Holders, is_at_rest};
use super::staying::Staying;
use super::topology::{Index, Topology, Vertex};
use super::units::Unit;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::Effect;
use crate::plan::left_behind::{CloudId, LeftBehind, LeftObject, Reason};
use crate::plan::names::NamespacedName;
use crate::plan::words::{excerpt, first_few, join};

/// The receipt tells by this, in stored reports, that the user asked for the protection.
pub const PROTECT_IS_SET: &str = "teardown/protect is set";

const LATER: &str = "add this block, with depends_on on their controller's release, and make the other releases depend on it";

pub struct Leftovers<'t, 'a> {
    pub rules: &'a Rules,
    pub topology: &'t Topology<'a>,
    pub staying: &'t Staying<'t, 'a>,
    pub holders: &'t Holders,
    pub units: &'t [Unit],
}

/// What the objects of one entry have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'t, 'a> {
    ground: &'t Ground<'a>,
    /// The ground is another object's.
    is_indirect: bool,
    kind: String,
    /// Its uninstall will delete them.
    release: Option<&'a NamespacedName>,
}

fn left(vertex: &Vertex<'_>) -> LeftObject {
    LeftObject {
        object: vertex.object.id.clone(),
        cloud_ids: Vec::new(),
    }
}

fn hcl_list(texts: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", join(texts.into_iter().map(|it| json!(it)), ", "))
}

impl<'t, 'a> Leftovers<'t, 'a> {
    fn is_ours(&self, index: Index) -> bool {
        self.rules.cleaning.covers(self.topology[index].home)
    }

    /// The holders that stay with their top owners, and whatever is out of bounds.
    fn groups(&self) -> BTreeMap<Group<'t, 'a>, Vec<Index>> {
        let (topology, staying) = (self.topology, self.staying);
        let holders = self
            .holders
            .tops
            .iter()
            .filter(|it| staying.is_barred(*it.0));
        let mut named: BTreeSet<_> = holders
            .flat_map(|(holder, tops)| tops.iter().chain([holder]))
            .collect();
        named.extend(
            staying
                .grounds
                .iter()
                .filter(|it| *it.1 == Ground::OutOfBounds)
                .map(|it| it.0),
        );
        // These say nothing that their owners do not.
        named.retain(|it| {
            let vertex = &topology[**it];
            let is_minor =
                vertex.is_storage() || vertex.is(Builtin::Pod) || vertex.is(Builtin::Node);
            self.is_ours(**it) && (!is_minor || vertex.makers.is_empty())
        });
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &index in named {
            if let Some(ground) = staying.grounds.get(&self.origin(index)) {
                let group = Group {
                    ground,
                    is_indirect: self.origin(index) != index,
                    kind: topology[index].object.id.kind.to_string(),
                    release: self.uninstalled_with(&topology[index]),
                };
                groups.entry(group).or_default().push(index);
            }
        }
        groups
    }

    fn origin(&self, index: Index) -> Index {
        let other = self
            .staying
            .origin(index)
            .filter(|_| !self.staying.grounds.contains_key(&index));
        other.unwrap_or(index)
    }

    fn uninstalled_with(&self, vertex: &Vertex<'a>) -> Option<&'a NamespacedName> {
        let containers = vertex.containers.iter().map(|it| &self.topology[*it]);
        [vertex].into_iter().chain(containers).find_map(|it| {
            let (id, name) = (&it.object.id, it.traits.release.as_deref()?);
            let mut objects = self.rules.releases.get(name)?.release.objects.iter();
            objects
                .any(|it| !it.kept && it.kind == id.kind.kind && *it.name == *id.name)
                .then_some(name)
        })
    }

    pub fn left_behind(&self) -> Vec<LeftBehind> {
        let named = self.groups().into_iter();
        let also_delete = self.also_delete();
        let entries = named.map(|(group, objects)| self.entry(&group, &objects, &also_delete));
        entries.chain(self.retained_volumes()).collect()
    }

    fn entry(&self, group: &Group<'_, '_>, objects: &[Index], also_delete: &str) -> LeftBehind {
        let vertices = || objects.iter().map(|it| &self.topology[*it]);
        let (reason, cause, next_step) = explain(group.ground);
        let (mut why, remove_later) = (cause, self.later_anchor(group, objects));
        if group.is_indirect {
            let origins: BTreeSet<_> = objects.iter().map(|it| self.origin(*it)).collect();
            let origins = first_few(origins.iter().map(|it| &self.topology[*it].object.id), 3);
            why = format!("they stay for the sake of {origins}: {why}");
        }
        if let Some(release) = group.release {
            why += &format!(
                ". The uninstall of {release} deletes them all the same, and a guard on it would drain them"
            );
            if let Some(finalizer) = vertices().find_map(|it| it.finalizers().next()) {
                why += &format!(". Their finalizer {finalizer} may block that uninstall");
            }
        }
        LeftBehind {
            reason: if group.is_indirect {
                Reason::Needed
            } else {
                reason
            },
            why,
            effect: vertices().filter_map(effect).max(),
            next_step: remove_later.map_or(next_step, |_| LATER).into(),
            remove_with: match group.ground {
                Ground::Data => "data = \"delete\"\n".into(),
                Ground::NotPermitted => also_delete.into(),
                _ => remove_later.unwrap_or_default().into(),
            },
            objects: vertices().map(left).collect(),
        }
    }

    /// With every kind that holds something back, so that one edit is enough.
    fn also_delete(&self) -> String {
        let kept = self
            .topology
            .indices()
            .filter(|it| self.staying.is_kept(*it) && self.is_ours(*it));
        let origins = self
            .holders
            .tops
            .keys()
            .filter(|it| self.is_ours(**it))
            .filter_map(|it| self.staying.origin(*it));
        let missing = kept
            .chain(origins.filter(|it| self.is_ours(*it)))
            .map(|it| &self.topology[it])
            .filter(|it| is_not_permitted(it));
        let mut kinds: BTreeSet<_> = missing.map(|it| it.object.id.kind.to_string()).collect();
        kinds.extend(
            self.rules
                .cleaning
                .also_delete
                .iter()
                .map(ToString::to_string),
        );
        format!("also_delete = {}\n", hcl_list(kinds))
    }

    /// For the nodes that are needed only until the uninstalls are done.
    fn later_anchor(&self, group: &Group<'_, '_>, objects: &[Index]) -> Option<&'static str> {
        let are_nodes = objects
            .iter()
            .all(|it| self.topology[*it].traits.profile.makes_nodes);
        (are_nodes && matches!(group.ground, Ground::Uninstall(_) | Ground::LeftToHook(_)))
            .then_some("resource \"teardown_anchor\" \"nodes\" {\n  step {\n    recipe = \"karpenter\"\n  }\n}\n")
    }

    fn retained_volumes(&self) -> Option<LeftBehind> {
        let topology = self.topology;
        let is_left = |it: &Index| {
            let Some(volume) = topology[*it].volume() else {
                return false;
            };
            let claim = volume
                .claim
                .as_ref()
                .and_then(|it| topology.index_of(&it.1));
            is_at_rest(&topology[*it])
                && self.is_ours(*it)
                && claim.is_none_or(|it| !self.staying.is_barred(it))
        };
        let objects: Vec<_> = topology
            .indices()
            .filter(is_left)
            .map(|it| left(&topology[it]))
            .collect();
        (!objects.is_empty()).then(|| LeftBehind {
            reason: Reason::Volume,
            why: "their reclaim policy keeps their disks, or no claim is bound to them".into(),
            effect: Some(Effect::DestroysData),
            next_step:
                "nothing, if they are meant to stay. Otherwise remove their disks in the cloud"
                    .into(),
            remove_with: String::new(),
            objects,
        })
    }

    pub fn other_clusters(&self) -> Vec<LeftBehind> {
        let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
        for root in self.units.iter().map(|it| &self.topology[it.root]) {
            if let Some(cluster) = root.manager().and_then(|it| it.other_cluster.as_deref())
                && !root.object.is_terminating()
            {
                let cloud_ids = vec![CloudId {
                    r#type: "cluster",
                    id: excerpt(cluster),
                }];
                by_cluster
                    .entry(excerpt(cluster))
                    .or_default()
                    .push(LeftObject {
                        cloud_ids,
                        ..left(root)
                    });
            }
        }
        let entry = |(cluster, objects)| LeftBehind {
            reason: Reason::OutOfBounds,
            why: format!(
                "they apply to the cluster {cluster}. They are removed, and all that they applied stays there"
            ),
            effect: Some(Effect::OutOfBounds),
            next_step: "nothing, if that is meant to stay. Otherwise remove it from that cluster"
                .into(),
            remove_with: String::new(),
            objects,
        };
        by_cluster.into_iter().map(entry).collect()
    }
}

/// The reason, the cause and the next step.
fn explain(ground: &Ground<'_>) -> (Reason, String, &'static str) {
    const WITH_A_STEP: &str =
        "nothing, if they are meant to stay. Otherwise delete them with a step";
    let (reason, cause, next_step) = match ground {
        Ground::OutsideNamespaces => (
            Reason::Needed,
            "that is outside the namespaces",
            WITH_A_STEP,
        ),
        Ground::Protected => (
            Reason::Protected,
            PROTECT_IS_SET,
            "remove that annotation or label, if they may go",
        ),
        Ground::RunsThis => (
            Reason::Protected,
            "the teardown itself runs there",
            "run it from outside the cluster",
        ),
        Ground::ServesTheApi => (
            Reason::Protected,
            "the teardown reaches the API server through that address",
            "connect by another address, or remove the load balancer in the cloud",
        ),
        Ground::Stuck => (
            Reason::Abandoned,
            "the deletion did not finish",
            "see the step that failed",
        ),
        Ground::System => (Reason::System, "the cloud vendor manages that", WITH_A_STEP),
        Ground::OutOfBounds => (
            Reason::OutOfBounds,
            "backups, snapshots and other clusters are never deleted",
            WITH_A_STEP,
        ),
        Ground::Data => (
            Reason::Data,
            "data is kept",
            "to delete the data too, set this and apply before the destroy, or run `clean --data delete`",
        ),
        Ground::NotPermitted => (
            Reason::NotPermitted,
            "the kind reaches outside the cluster or is unknown, and also_delete leaves it out",
            "to delete them, set this and apply before the destroy, or give `clean` each kind with --also-delete",
        ),
        Ground::OwnerUnread => (
            Reason::Needed,
            "an owner could not be read",
            "grant `list` on that owner's kind",
        ),
        Ground::ReleaseRecord => (
            Reason::System,
            "a Helm release is left to its uninstall",
            WITH_A_STEP,
        ),
        Ground::TakesAStep => (
            Reason::System,
            "it takes a step to delete a Namespace, a CRD or a Node",
            WITH_A_STEP,
        ),
        Ground::Network => (
            Reason::Needed,
            "what stays needs the cluster's network and DNS",
            WITH_A_STEP,
        ),
        Ground::StoresAVolume => (
            Reason::Needed,
            "a volume that stays is stored there",
            WITH_A_STEP,
        ),
        Ground::LeftToHook(release) => {
            let cause = format!("that is left to the pre-delete hook of {release}");
            return (
                Reason::Needed,
                cause,
                "nothing, if that release is uninstalled next and removes them. Otherwise delete them with a step",
            );
        }
        Ground::Uninstall(release) => {
            return (
                Reason::Needed,
                format!("the uninstalls need that for a webhook or hook of {release}"),
                WITH_A_STEP,
            );
        }
    };
    (reason, cause.into(), next_step)
}
