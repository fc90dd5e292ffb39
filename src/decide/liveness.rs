//! Whether the controller of a finalizer or a volume is dead. Only `TEARDOWN_ABANDON` acts on it.

use super::serving::{Basis, by_role, servers};
use crate::plan::builtin::Builtin;
use crate::plan::catalog::relations::RELATIONS;
use crate::plan::catalog::{Controller, controllers};
use crate::plan::installation::Installation;
use crate::plan::names::any_matches;
use crate::plan::object::{Identity, Uid};
use crate::plan::rbac::Rbac;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Death {
    Proven,
    /// No running workload could serve it. Something outside the cluster still might.
    Presumed,
}

/// Every workload of the cluster.
pub struct Liveness {
    pub installations: Vec<Installation>,
    pub rbac: Rbac,
}

impl Liveness {
    pub fn of_finalizer(&self, finalizer: &str, object: &Identity) -> Option<Death> {
        if let Some((basis, found)) = servers(finalizer, object, &self.installations, &self.rbac) {
            let death = if basis == Basis::WildcardRole {
                Death::Presumed
            } else {
                Death::Proven
            };
            return self.none_runs(found, object).then_some(death);
        }
        let may_serve =
            |it: &Installation| by_role(it, object, &self.rbac).filter(|_| it.is_running);
        let mut roles = self.installations.iter().filter_map(may_serve);
        match controllers::clearing(finalizer) {
            // Kubernetes, a cloud vendor, or whichever driver the volume has.
            Some(known)
                if known.charts.is_empty() || RELATIONS.may_run_outside.contains(&known.name) =>
            {
                None
            }
            // It may have been installed under another name.
            Some(_) if roles.any(|it| it == Basis::Role) => None,
            Some(_) => Some(Death::Proven),
            None => roles.next().is_none().then_some(Death::Presumed),
        }
    }

    /// A release's webhook or node plugin may live on, and cannot do the controller's work.
    fn none_runs(&self, mut workloads: Vec<&Installation>, object: &Identity) -> bool {
        let may_update = |it: &&Installation| by_role(it, object, &self.rbac).is_some();
        if workloads.iter().any(may_update) {
            workloads.retain(may_update);
        }
        workloads.iter().all(|it| !it.is_running)
    }

    pub fn of_driver(&self, driver: &str) -> Option<Death> {
        let is_it = |it: &&Installation| {
            let is_known = |known: &Controller| {
                known.csi_drivers.iter().any(|it| it == driver) && known.is(it)
            };
            it.csi_drivers.contains(driver) || controllers::all().any(is_known)
        };
        let volume = Identity {
            kind: Builtin::PersistentVolume.kind().clone(),
            namespace: None,
            name: "".into(),
            uid: Uid::default(),
        };
        let own: Vec<_> = self.installations.iter().filter(is_it).collect();
        if !own.is_empty() {
            return self.none_runs(own, &volume).then_some(Death::Proven);
        }
        let may_be_it = |it: &&Installation| {
            it.images
                .iter()
                .any(|it| any_matches(&RELATIONS.images.provisioners, it))
                || by_role(it, &volume, &self.rbac) == Some(Basis::Role)
        };
        let candidates: Vec<_> = self.installations.iter().filter(may_be_it).collect();
        (!candidates.is_empty()
            && candidates.iter().all(|it| !it.is_running)
            && !any_matches(&RELATIONS.drivers_outside, driver))
        .then_some(Death::Presumed)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::testing::Sample;

    /// Its role is for Widgets.
    fn cluster(image: &str, is_running: bool) -> Liveness {
        let (mut installation, mut rbac) = (Installation::default(), Rbac::default());
        let pod = json!({"containers": [{"image": image}]});
        installation.add(&json!({"kind": "Deployment", "metadata": {"name": "it"}, "spec": {"template": {"spec": pod}}}), "home");
        installation.is_running = is_running;
        let rule =
            json!({"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["update"]});
        rbac.add(
            &json!({"kind": "ClusterRole", "metadata": {"name": "it"}, "rules": [rule]}),
            "",
        );
        let subject = json!({"kind": "ServiceAccount", "namespace": "home", "name": "default"});
        rbac.add(&json!({"kind": "ClusterRoleBinding", "roleRef": {"kind": "ClusterRole", "name": "it"}, "subjects": [subject]}), "");
        Liveness {
            installations: vec![installation],
            rbac,
        }
    }

    #[test]
    fn a_controller_is_dead_only_if_nothing_that_runs_may_be_it() {
        use Death::*;
        let cases = [
            ("operator", true, "Widget", "example.com/it", None),
            ("operator", false, "Widget", "example.com/it", Some(Proven)),
            ("operator", true, "Fleet", "example.com/it", Some(Presumed)),
            ("keda", true, "Fleet", "finalizer.keda.sh", None),
            ("keda", false, "Fleet", "finalizer.keda.sh", Some(Proven)),
            ("operator", true, "Fleet", "finalizer.keda.sh", Some(Proven)),
            ("renamed", true, "Widget", "finalizer.keda.sh", None),
            (
                "operator",
                false,
                "Service",
                "service.kubernetes.io/load-balancer-cleanup",
                None,
            ),
            (
                "operator",
                false,
                "Ingress",
                "networking.gke.io/ingress-finalizer",
                None,
            ),
            (
                "operator",
                false,
                "NodeClaim",
                "karpenter.sh/termination",
                None,
            ),
        ];
        for (image, is_running, kind, finalizer, expected) in cases {
            let id = Sample::of(kind, "it").0.object().id;
            assert_eq!(
                cluster(image, is_running).of_finalizer(finalizer, &id),
                expected,
                "{image} {is_running} {finalizer}"
            );
        }
        for (image, is_running, driver, expected) in [
            ("csi-provisioner", true, "disk", None),
            ("csi-provisioner", false, "disk", Some(Presumed)),
            ("csi-provisioner", false, "pd.csi.storage.gke.io", None),
            ("operator", false, "disk", None),
        ] {
            assert_eq!(
                cluster(image, is_running).of_driver(driver),
                expected,
                "{image} {driver}"
            );
        }
    }
}
