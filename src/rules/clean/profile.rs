//! What the catalog and the arguments say about each kind, worked out once for all its objects.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use crate::api::{Builtin, Glob, Kind, KindPattern, Served, is_builtin_group};
use crate::catalog::{self, DeletionProtection, Disarming, KindEntry, ManagerKind, TieRule, kinds};
use crate::cluster::Detail;
use crate::config::{Cleaning, StepArguments, recipes};
use crate::rules::StepError;

/// Kubernetes' own kinds whose bodies `Traits` reads, beside those that the catalog names.
const READ_WHOLE: [Builtin; 12] = [
    Builtin::APIService,
    Builtin::CronJob,
    Builtin::DaemonSet,
    Builtin::Deployment,
    Builtin::Job,
    Builtin::MutatingWebhookConfiguration,
    Builtin::Node,
    Builtin::PodDisruptionBudget,
    Builtin::Service,
    Builtin::StatefulSet,
    Builtin::ValidatingWebhookConfiguration,
    Builtin::VolumeAttachment,
];

#[derive(Debug, Default)]
pub struct Profile {
    pub entries: Vec<&'static KindEntry>,
    pub refusals: Vec<&'static DeletionProtection>,
    pub disarming: Option<&'static Disarming>,
    pub also_deleted: Option<AlsoDeleted>,
    pub is_entry_point: bool,
    pub always_holds: bool,
    pub is_inert: bool,
    pub may_be_a_backup: bool,
    /// The drivers whose volumes it stores.
    pub stores_for: Vec<&'static Glob>,
    pub is_source: bool,
    pub makes_nodes: bool,
    pub manager: Option<&'static ManagerKind>,
    pub references: Vec<&'static TieRule>,
    pub positions: Vec<Position>,
    is_read_whole: bool,
}

/// How `also_delete` covers a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlsoDeleted {
    WithOthers,
    ByName,
}

/// Where a recipe has a kind.
#[derive(Debug)]
pub struct Position {
    pub recipe: usize,
    pub rank: usize,
    /// The step is only for objects with one of these.
    pub finalizers: Option<&'static [Glob]>,
    /// The step only waits for what the earlier ones made terminate, which is in their namespace.
    pub is_per_namespace: bool,
}

/// By group, then by plural.
pub struct Profiles(HashMap<String, HashMap<String, Arc<Profile>>>);

impl Profiles {
    pub fn new(cleaning: &Cleaning, served: &Served) -> Result<Self, StepError> {
        let mut all = HashMap::<String, HashMap<String, Profile>>::new();
        for kind in &served.kinds {
            let of_group = all.entry(kind.group.clone()).or_default();
            of_group.insert(kind.plural.clone(), Profile::of(kind));
        }
        let mut change = |kinds: &[Arc<Kind>], change: &dyn Fn(&mut Profile)| {
            for kind in kinds {
                let of_group = all.get_mut(&kind.group);
                of_group.and_then(|it| it.get_mut(&kind.plural)).map(change);
            }
        };
        for pattern in &cleaning.also_delete {
            let kinds = match pattern {
                KindPattern::AllNamespaced => served.kinds.clone(),
                _ => served.resolve(pattern)?,
            };
            let how = match pattern {
                KindPattern::Named { .. } => AlsoDeleted::ByName,
                _ => AlsoDeleted::WithOthers,
            };
            change(&kinds, &|it| {
                it.also_deleted = it.also_deleted.max(Some(how))
            });
        }
        for (recipe, steps) in RECIPES.iter().enumerate() {
            let (mut rank, mut follows_builtin) = (0, false);
            for step in steps {
                let patterns = step.kinds.iter().flatten();
                let kinds: Vec<_> = patterns
                    .flat_map(|it| served.resolve(it))
                    .flatten()
                    .collect();
                // References order Kubernetes' own kinds, so that an Ingress holds up no other Service.
                let is_builtin =
                    !kinds.is_empty() && kinds.iter().all(|it| is_builtin_group(&it.group));
                rank += usize::from(!(is_builtin && follows_builtin));
                follows_builtin = is_builtin;
                change(&kinds, &|it| {
                    it.positions.push(Position {
                        recipe,
                        rank,
                        finalizers: step.finalizers.as_deref(),
                        is_per_namespace: step.terminating == Some(true),
                    });
                });
            }
        }
        let share = |kinds: HashMap<String, Profile>| {
            let kinds = kinds.into_iter();
            kinds.map(|(plural, it)| (plural, Arc::new(it))).collect()
        };
        let groups = all.into_iter().map(|(group, kinds)| (group, share(kinds)));
        Ok(Self(groups.collect()))
    }

    pub(super) fn get(&self, kind: &Kind) -> Option<&Arc<Profile>> {
        self.0.get(&kind.group)?.get(&kind.plural)
    }

    pub fn detail(&self, kind: &Kind) -> Detail {
        match self.get(kind).is_some_and(|it| it.is_read_whole) {
            true => Detail::Whole,
            false => Detail::Metadata,
        }
    }
}

static RECIPES: LazyLock<Vec<Vec<StepArguments>>> = LazyLock::new(|| {
    let ordering = catalog::all(|file| &file.recipes).filter(|it| it.orders_kinds);
    let steps = ordering.flat_map(recipes::steps);
    steps
        .map(|steps| steps.into_iter().map(|it| it.arguments).collect())
        .collect()
});

impl Profile {
    pub fn of(kind: &Kind) -> Self {
        let is_among = |key| catalog::includes(catalog::all(key), kind);
        let rules = catalog::all(|file| &file.ties);
        let references: Vec<_> = rules
            .filter(|it| catalog::includes(&it.kinds, kind))
            .collect();
        let (manager, is_entry_point) =
            (catalog::manager(kind), is_among(|file| &file.entry_points));
        let entries: Vec<_> = kinds::entries_for(kind).collect();
        let refusals: Vec<_> = catalog::deletion_protections(kind).collect();
        let is_inert = is_among(|file| &file.inert);
        Self {
            disarming: catalog::all(|file| &file.left_to_terraform).find(|it| it.kind.is(kind)),
            also_deleted: None,
            always_holds: is_among(|file| &file.holders),
            is_inert,
            may_be_a_backup: is_among(|file| &file.backups),
            stores_for: (catalog::all(|file| &file.storage))
                .filter(|it| catalog::includes(&it.kinds, kind))
                .flat_map(|it| &it.drivers)
                .collect(),
            is_source: is_among(|file| &file.sources),
            makes_nodes: is_among(|file| &file.node_kinds),
            positions: Vec::new(),
            is_read_whole: !(is_builtin_group(&kind.group) || is_inert)
                || manager.is_some()
                || is_entry_point
                || !refusals.is_empty()
                || entries.iter().any(|it| it.depends_on_fields())
                || kind.group == Builtin::ClusterRole.kind().group
                || READ_WHOLE.iter().any(|it| it.is(kind))
                || references
                    .iter()
                    .any(|it| !it.at.is_empty() || it.fields.is_some()),
            entries,
            refusals,
            is_entry_point,
            manager,
            references,
        }
    }
}
