//! What to say about the controller of a finalizer or a volume.

use super::Server;
use crate::api::NamespacedName;
use crate::model::Health;
use crate::rules::controllers::{Basis, Controllers, Location, Serving};

const MOST_LINES: usize = 3;

/// Adds its evidence to `lines`.
pub fn of_finalizer(
    finalizer: &str,
    serving: &Serving,
    controllers: Controllers<'_>,
    lines: &mut Vec<String>,
) -> Option<Server> {
    let mut not_found = |name: &str| {
        lines.push(format!("no workload in the cluster looks like {name}"));
        name.to_owned()
    };
    match serving.location {
        Location::InCluster(basis) => {
            let verb = if basis < Basis::Role { "is" } else { "may be" };
            let workloads = responsible(serving, controllers);
            found(
                &format!("{finalizer} {verb} cleared"),
                basis,
                workloads,
                lines,
            )
        }
        Location::Missing(known) => Some(Server::Absent(not_found(&known.name))),
        Location::MaybeOutside(known) | Location::HardlyOutside(known) => {
            Some(Server::MaybeOutside(not_found(&known?.name)))
        }
        Location::Unknown => None,
    }
}

/// `manifested` are the workloads of the driver's release, some of which may have been deleted.
pub fn of_driver(
    driver: &str,
    manifested: &[NamespacedName],
    controllers: Controllers<'_>,
    lines: &mut Vec<String>,
) -> Option<Server> {
    let serving = controllers.of_driver(driver);
    let exists = |name| {
        controllers
            .installations
            .iter()
            .any(|it| it.workloads.contains(name))
    };
    let deleted = manifested.iter().filter(|name| !exists(name));
    let mut workloads = Vec::from_iter(deleted.map(|name| (Health::Absent, name.clone())));
    if serving.basis().is_some() {
        workloads.extend(responsible(&serving, controllers));
    }
    let basis = serving.basis().unwrap_or(Basis::ShipsTheCsiDriver);
    found(
        &format!("the driver {driver} is run"),
        basis,
        workloads,
        lines,
    )
}

fn responsible(serving: &Serving, controllers: Controllers<'_>) -> Vec<(Health, NamespacedName)> {
    let all = serving
        .responsible
        .iter()
        .map(|index| &controllers.installations[*index]);
    all.flat_map(|it| it.workloads.iter().map(|name| (it.health, name.clone())))
        .collect()
}

/// Of several workloads, those that do not run are named, if there are any.
fn found(
    work: &str,
    basis: Basis,
    mut workloads: Vec<(Health, NamespacedName)>,
    lines: &mut Vec<String>,
) -> Option<Server> {
    workloads.sort();
    let line = |(health, name): &(Health, NamespacedName)| {
        format!("{work} by {name}, {}. It {health}", basis.in_words())
    };
    lines.extend(workloads.iter().take(MOST_LINES).map(line));
    let is_running = !workloads.first()?.0.is_dead();
    workloads.retain(|(health, _)| is_running || health.is_dead());
    Some(Server::Found {
        workloads: workloads.into_iter().map(|(_, name)| name).collect(),
        is_running,
        is_certain: basis < Basis::Role,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Installation;
    use crate::rules::testing::Sample;

    fn server(finalizer: &str, installations: &[Installation]) -> Option<Server> {
        let rbac = &Default::default();
        let controllers = Controllers {
            installations,
            rbac,
        };
        let serving = controllers.of_finalizer(finalizer, &Sample::of("Widget", "w").0.object().id);
        of_finalizer(finalizer, &serving, controllers, &mut Vec::new())
    }

    #[test]
    fn what_a_vendor_may_run_is_not_called_uninstalled() {
        assert!(matches!(
            server("karpenter.sh/termination", &[]),
            Some(Server::MaybeOutside(_))
        ));
        assert!(matches!(
            server("finalizer.keda.sh", &[]),
            Some(Server::Absent(_))
        ));
    }

    #[test]
    fn the_last_of_many_workloads_may_be_the_one_that_is_down() {
        let workload = |number| Installation {
            workloads: vec![format!("flux/part-{number}").parse().unwrap()],
            charts: ["flux2".into()].into(),
            health: if number == 5 {
                Health::NotReady
            } else {
                Health::Running
            },
            ..Installation::default()
        };
        let all = Vec::from_iter((0..=5).map(workload));
        let Some(Server::Found {
            workloads,
            is_running,
            ..
        }) = server("finalizers.fluxcd.io", &all)
        else {
            panic!("Flux was not recognised");
        };
        assert_eq!((workloads, is_running), (all[5].workloads.clone(), false));
    }
}
