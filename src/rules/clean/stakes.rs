//! What deleting one object puts at stake, apart from all that goes with it.

use serde_json::Value;

use super::profile::Profile;
use crate::api::{Builtin, is_builtin_group};
use crate::catalog::{self, Class, Effect, KindEntry, controllers};
use crate::model::{Fetched, Object, declared};

/// Holding data and reaching outside are separate facts, and an object can have both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stakes {
    /// `None` if it only ends what runs in the cluster.
    pub effect: Option<Effect>,
    pub may_hold_data: bool,
    /// Its delete erases what is on its volumes, so retaining them saves nothing.
    pub erases_volumes: bool,
}

impl Stakes {
    pub fn of(fetched: &Fetched, profile: &Profile) -> Self {
        let entries = profile.entries.iter().copied();
        let entries: Vec<_> = entries.filter(|it| it.applies_to(&fetched.body)).collect();
        let shows_cloud_id =
            entries.is_empty() && !profile.is_inert && has_cloud_id(&fetched.body["status"]);
        Self::judged(&fetched.object(), profile, &entries, shows_cloud_id)
    }

    /// For an object whose body was not read: the gravest that it could be.
    pub fn at_worst(object: &Object, profile: &Profile) -> Self {
        Self::judged(object, profile, &profile.entries, false)
    }

    fn judged(
        object: &Object,
        profile: &Profile,
        entries: &[&KindEntry],
        shows_cloud_id: bool,
    ) -> Self {
        let is_builtin = is_builtin_group(&object.id.kind.group);
        // What a known controller's finalizer stands for is counted with the owner.
        let adds_nothing = |it| {
            catalog::look_up(it).is_some_and(|it| {
                it.class == Class::Harmless || (is_builtin && !object.owners.is_empty())
            })
        };
        // Network plugins and the like keep a record for each pod and node.
        let is_a_record = is_builtin || object.is_owned_by(Builtin::Pod);
        let stands_for_more = !is_a_record && (profile.may_be_a_backup || shows_cloud_id);
        let is_unknown = profile.manager.is_none()
            && !object.is_owned_by(Builtin::Node)
            && (stands_for_more || !finalizers(object).all(adds_nothing));
        let listed = entries.iter().map(|it| it.effect).max();
        let is_backup = profile.may_be_a_backup && finalizers(object).next().is_some();
        let effect = match listed.or(is_unknown.then_some(Effect::ReachesOutside)) {
            Some(Effect::ReachesOutside) if is_backup => Some(Effect::OutOfBounds),
            effect => effect,
        };
        let holds_data =
            |it: &&KindEntry| it.holds_data.unwrap_or(it.effect == Effect::DestroysData);
        let holds_none = entries.iter().any(|it| it.holds_data == Some(false));
        Self {
            effect,
            erases_volumes: entries.iter().any(|it| it.erases_volumes),
            may_hold_data: entries.iter().any(holds_data)
                || (effect >= Some(Effect::ReachesOutside) && !holds_none),
        }
    }
}

/// The finalizers that a controller outside Kubernetes' own must clear.
pub fn finalizers(object: &Object) -> impl Iterator<Item = &str> {
    let all = object.finalizers.iter().map(|it| &**it);
    all.filter(|it| {
        controllers::clearing(it).is_none_or(|it| !it.part_of_kubernetes)
            && !catalog::has(|file| &file.in_use_finalizers, it)
    })
}

fn has_cloud_id(status: &Value) -> bool {
    let mut found = false;
    declared::walk(status, &mut |it| {
        found = found || it.as_str().is_some_and(catalog::is_cloud_id);
    });
    found
}
