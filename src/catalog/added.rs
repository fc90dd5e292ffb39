//! Checks a user's catalog file: by itself, and against the kinds that a cluster serves.

use serde_json::Value;
use teardown_support::problem::Invalid;
use teardown_support::words::{closest, join};

use super::file::{self, BUILT_IN, File};
use super::format::{Effect, KindOrGlob, Recipe, includes};
use super::managers::ManagerKind;
use crate::api::{Glob, KindError, KindPattern, Served};

pub fn parse_added(text: &str) -> Result<File, Invalid> {
    let file = File::parse(text)?;
    for controller in &file.controllers {
        if let Some(Err(cause)) = controller.recipe.as_deref().map(built_in_recipe) {
            return Err(Invalid(format!(
                "controllers: {}: {cause}",
                controller.name
            )));
        }
    }
    if let Some(recipe) = file
        .recipes
        .iter()
        .find(|it| built_in_recipe(&it.name).is_ok())
    {
        return Err(Invalid(format!(
            "recipes: there is a recipe {:?} already",
            recipe.name
        )));
    }
    if let Some(index) = file
        .ties
        .iter()
        .position(|it| it.at.is_empty() && it.label.is_none() && it.default.is_none())
    {
        return Err(Invalid(format!("ties[{index}]: set `at` or `label`")));
    }
    for manager in &file.managers {
        if let Some(fault) = fault_of(manager) {
            return Err(Invalid(format!("managers: {}: {fault}", manager.kind.0)));
        }
    }
    if let Some(entry) = file
        .left_to_terraform
        .iter()
        .find(|it| !is_patch(&it.patch))
    {
        return Err(Invalid(format!(
            "left_to_terraform: {}: `patch` must be a mapping",
            entry.kind.0
        )));
    }
    Ok(file)
}

fn is_patch(patch: &Value) -> bool {
    let inner = ["/metadata", "/metadata/annotations"].map(|it| patch.pointer(it));
    patch.is_object() && inner.into_iter().flatten().all(Value::is_object)
}

fn fault_of(manager: &ManagerKind) -> Option<&'static str> {
    // A partial copy would hide what the built-in entry says that a delete takes along.
    if BUILT_IN
        .managers
        .iter()
        .any(|it| it.kind.0 == manager.kind.0)
    {
        Some("this kind is built in, and cannot be replaced")
    } else if manager.marks.is_none() && !manager.detach.orphans {
        Some("set `marks`. Without them, nothing shows what its delete would take along")
    } else if !manager.patches().all(is_patch) {
        Some("`pause` and the other patches must be mappings, as in {spec: {paused: true}}")
    } else {
        None
    }
}

/// A step takes no other, so that a destroy never runs steps from a file that no apply has seen.
pub fn built_in_recipe(name: &str) -> Result<&'static Recipe, Invalid> {
    let names = || BUILT_IN.recipes.iter().map(|it| &*it.name);
    BUILT_IN.recipes.iter().find(|it| it.name == name).ok_or_else(|| {
        let is_added = file::all(|file| &file.recipes).any(|it| it.name == name);
        let hint = match closest(name, names()) {
            _ if is_added => format!("for one from a catalog file, copy the steps that `recipes {name} -o hcl` prints"),
            Some(meant) => format!("did you mean {meant:?}?"),
            None => format!("choose from {}", join(names(), ", ")),
        };
        Invalid(format!("there is no recipe {name:?}; {hint}"))
    })
}

/// An entry of the user's file that would not do on this cluster what it was written for.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("the catalog file: {0}")]
    Kinds(#[from] KindError),
    #[error("the catalog file: {key}: {written:?} is not a kind's full name; write {name:?}")]
    Spelling {
        key: &'static str,
        written: String,
        name: String,
    },
}

pub fn check_added(served: &Served) -> Result<(), CatalogError> {
    file::added().map_or(Ok(()), |file| check(file, served))
}

fn check(file: &File, served: &Served) -> Result<(), CatalogError> {
    for entry in &file.kinds {
        for kind in &entry.kinds {
            check_kind(kind, entry.effect, served)?;
        }
    }
    let mut names = full_names(file).into_iter();
    names.try_for_each(|(key, glob)| check_full_name(key, &glob, served))
}

/// What must be written as `plural.group`, by its key.
fn full_names(file: &File) -> Vec<(&'static str, Glob)> {
    let lists = [
        ("entry_points", &file.entry_points),
        ("holders", &file.holders),
        ("inert", &file.inert),
        ("backups", &file.backups),
        ("sources", &file.sources),
        ("node_kinds", &file.node_kinds),
    ];
    let lists = (lists.into_iter())
        .chain(file.controllers.iter().map(|it| ("defines", &it.defines)))
        .chain(file.refusals.iter().map(|it| ("refusals", &it.kinds)))
        .chain(file.storage.iter().map(|it| ("storage", &it.kinds)))
        .chain(
            file.ties
                .iter()
                .flat_map(|it| [("ties", &it.kinds), ("ties", &it.targets)]),
        );
    let single = (file.managers.iter().map(|it| ("managers", &it.kind)))
        .chain(file.ordered.iter().map(|it| ("ordered", &it.kind)))
        .chain(file.approved.iter().map(|it| ("approved", &it.kind)))
        .chain(
            file.collected
                .iter()
                .flat_map(|it| [("collected", &it.kind), ("collected", &it.user)]),
        );
    lists
        .flat_map(|(key, globs)| globs.iter().map(move |glob| (key, glob.clone())))
        .chain(single.map(|(key, kind)| (key, Glob::new(&kind.0))))
        .collect()
}

fn check_kind(written: &KindOrGlob, effect: Effect, served: &Served) -> Result<(), KindError> {
    let stored = served.kinds.iter().filter(|kind| kind.stored);
    let found: Vec<_> = stored.filter(|kind| written.matches(kind)).collect();
    let pattern = match written {
        KindOrGlob::Kind(pattern) => Some(pattern.clone()),
        KindOrGlob::Glob(glob) => glob.to_string().parse().ok(),
    };
    match (pattern, found.len()) {
        (Some(pattern @ KindPattern::Named { .. }), 2..) => Err(KindError::Ambiguous {
            spelling: pattern.to_string(),
            choices: join(found, " or "),
        }),
        // A misspelled entry of that effect only leaves its kind unknown, and the plan says so.
        (Some(pattern), 0) if effect != Effect::FreesInfrastructure => served
            .near_miss(&pattern)
            .map_or(Ok(()), |it| Err(it.into())),
        _ => Ok(()),
    }
}

/// Any other spelling of a kind would match nothing, and the entry would be lost in silence.
fn check_full_name(key: &'static str, glob: &Glob, served: &Served) -> Result<(), CatalogError> {
    let Ok(pattern) = glob.to_string().parse::<KindPattern>() else {
        return Ok(());
    };
    let meant = served.resolve(&pattern).unwrap_or_default();
    if let Some(kind) = meant.iter().find(|kind| !includes([glob], kind)) {
        let (written, name) = (glob.to_string(), kind.to_string());
        return Err(CatalogError::Spelling { key, written, name });
    }
    // A chart's CRDs need not be installed yet.
    match served
        .near_miss(&pattern)
        .filter(|_| meant.is_empty() && key != "defines")
    {
        Some(typo) => Err(KindError::from(typo).into()),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::api::Kind;

    fn served() -> Served {
        let custom = |kind: &str, group: &str| {
            Arc::new(Kind {
                kind: kind.into(),
                aliases: vec![kind[..3].to_lowercase()],
                categories: vec![group.replace('.', "-")],
                stored: true,
                ..Kind::named(&format!("{}s.{group}", kind.to_lowercase()))
            })
        };
        let mut served = Served::builtin().clone();
        served.kinds.extend([
            custom("Archive", "example.com"),
            custom("Service", "serving.knative.dev"),
            custom("Gateway", "networking.istio.io"),
            custom("Gateway", "gateway.networking.k8s.io"),
        ]);
        served
    }

    fn outcome(file: Value) -> String {
        let (file, served): (File, _) = (serde_json::from_value(file).unwrap(), served());
        let is_meant = |kind: &&Arc<Kind>| file.kinds.iter().any(|it| it.is_for(kind));
        match check(&file, &served) {
            Ok(()) => join(served.kinds.iter().filter(is_meant), " "),
            Err(CatalogError::Kinds(KindError::Ambiguous { .. })) => "ambiguous".into(),
            Err(CatalogError::Kinds(_)) => "misspelled".into(),
            Err(CatalogError::Spelling { name, .. }) => format!("write {name}"),
        }
    }

    #[test]
    fn an_entry_means_what_a_step_would_or_is_refused() {
        const ARCHIVES: &str = "archives.example.com";
        for (spelling, expected) in [
            (ARCHIVES, ARCHIVES),
            ("Archive.example.com", ARCHIVES),
            ("Archives.example.com", ARCHIVES),
            ("archive.example.com", ARCHIVES),
            ("archives.v1.example.com", ARCHIVES),
            ("Archive", ARCHIVES),
            ("archives", ARCHIVES),
            ("arc", ARCHIVES),
            ("category:example-com", ARCHIVES),
            ("*.Example.com", ARCHIVES),
            ("Arch*.example.com", ARCHIVES),
            ("pvc", "persistentvolumeclaims"),
            ("Service", "services"),
            ("gateways", "ambiguous"),
            ("archvies.example.com", "misspelled"),
            ("*.exmaple.com", "misspelled"),
            ("vaults.example.com", ""),
        ] {
            let file = json!({"kinds": [{"kinds": [spelling], "effect": "out_of_bounds"}]});
            assert_eq!(outcome(file), expected, "{spelling}");
        }
    }

    #[test]
    fn a_controller_defines_crds_by_their_names_only() {
        for (spelling, expected) in [
            ("archives.example.com", ""),
            ("*.example.com", ""),
            ("Archive.example.com", "write archives.example.com"),
            ("archives", "write archives.example.com"),
        ] {
            let controller = json!({"name": "it", "finalizers": [], "defines": [spelling]});
            assert_eq!(outcome(json!({"controllers": [controller]})), expected);
        }
    }

    #[test]
    fn a_tie_that_would_match_nothing_is_refused() {
        for (spelling, expected) in [
            ("archives.example.com", ""),
            ("category:example-com", ""),
            ("*", ""),
            ("Archive", "write archives.example.com"),
            ("archvies.example.com", "misspelled"),
        ] {
            let tie =
                json!({"kinds": ["pods"], "tie": "needs", "targets": [spelling], "label": "a"});
            assert_eq!(outcome(json!({"ties": [tie]})), expected, "{spelling}");
        }
    }

    #[test]
    fn an_entry_that_could_not_work_is_refused() {
        let manager = "managers: [{kind: a.b, syncs: spec, pause: {}, detach: {finalizers: []}}]";
        for (text, cause) in [
            (
                "controllers: [{name: x, finalizers: [], recipe: volume}]",
                "did you mean",
            ),
            ("recipes: [{name: kueue, file: ''}]", "already"),
            (
                "ties: [{kinds: [a.b], tie: needs, targets: [pods]}]",
                "`at` or `label`",
            ),
            (manager, "`marks`"),
            (
                &manager.replace("a.b", "applications.argoproj.io"),
                "built in",
            ),
            (&manager.replace("a.b", "'*.b'"), "one kind"),
            (
                &manager.replace("finalizers", "orphans: true, patch: '{}', finalizers"),
                "mappings",
            ),
        ] {
            let Invalid(message) = parse_added(text).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
        let recipes = BUILT_IN
            .controllers
            .iter()
            .filter_map(|it| it.recipe.as_deref());
        assert_eq!(
            recipes.filter_map(|it| built_in_recipe(it).err()).next(),
            None
        );
    }
}
