//! Who serves a finalizer or a storage driver, and whether that runs. Every such question of the
//! product is answered here. Under `TEARDOWN_ABANDON` the answer permits a force.

use std::collections::BTreeSet;

use crate::api::{Builtin, Kind, is_builtin_group};
use crate::catalog::{self, Controller, controllers};
use crate::model::{Health, Identity, Installation, Rbac, Uid, Workloads};

/// The workloads to choose from. A [`Serving`] refers to them by their index.
#[derive(Clone, Copy)]
pub struct Controllers<'a> {
    pub installations: &'a [Installation],
    pub rbac: &'a Rbac,
}

/// What speaks for a workload, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Catalog,
    ShipsTheCrd,
    ShipsTheCsiDriver,
    Role,
    WildcardRole,
}

impl Basis {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Catalog => "as the catalog says",
            Self::ShipsTheCrd => "whose release has this kind's CRD",
            Self::ShipsTheCsiDriver => "whose release has this CSIDriver",
            Self::Role => "which may update this kind",
            Self::WildcardRole => "which may update every kind",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Location {
    InCluster(Basis),
    /// The catalog knows it as a workload, and none looks like it.
    Missing(&'static Controller),
    /// No workload looks like it, and Kubernetes itself or a cloud vendor may run it.
    MaybeOutside(Option<&'static Controller>),
    /// The same, on a cluster with no sign of a vendor.
    HardlyOutside(Option<&'static Controller>),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Serving {
    pub location: Location,
    /// The workloads that serve the object, and so must outlive it.
    pub workloads: Vec<usize>,
    /// Workloads that may serve it. Only a role or an image speaks for them.
    pub suspects: Vec<usize>,
    /// Any others whose roles name the kind. They count for the order alone.
    pub others: Vec<usize>,
    /// One of these must run for the work to be done. If none is recognised, they are those that
    /// could be it under another name.
    pub responsible: Vec<usize>,
    /// The best health among the responsible workloads.
    pub health: Health,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Death {
    Proven,
    /// No running workload could serve it. Something outside the cluster still might.
    Presumed,
}

impl Serving {
    pub fn basis(&self) -> Option<Basis> {
        match self.location {
            Location::InCluster(basis) => Some(basis),
            _ => None,
        }
    }

    /// What `TEARDOWN_ABANDON` acts on, and the look-ahead warns of.
    pub fn death(&self) -> Option<Death> {
        match (self.location, self.health) {
            (Location::MaybeOutside(_), _) | (_, Health::Running) => None,
            (
                Location::InCluster(Basis::WildcardRole)
                | Location::Unknown
                | Location::HardlyOutside(_),
                _,
            ) => Some(Death::Presumed),
            (Location::InCluster(_) | Location::Missing(_), _) => Some(Death::Proven),
        }
    }

    /// It is installed and should run, and has no ready pod.
    pub fn is_down(&self) -> bool {
        self.death() == Some(Death::Proven) && self.health == Health::NotReady
    }

    /// Whether it was removed or switched off, which shortens a clean-up's wait. One with no ready
    /// pod may only be restarting. `reads_all` is whether every workload and binding could be listed.
    pub fn is_switched_off(&self, reads_all: bool, crd_came_with_a_release: bool) -> bool {
        match (self.location, self.health) {
            (Location::InCluster(basis), Health::ScaledToZero) => basis < Basis::WildcardRole,
            (Location::Missing(_), Health::Absent) => reads_all,
            (Location::Unknown, Health::Absent) => reads_all && crd_came_with_a_release,
            _ => false,
        }
    }
}

impl<'a> Controllers<'a> {
    pub fn of(workloads: &'a Workloads) -> Self {
        Self {
            installations: &workloads.installations,
            rbac: &workloads.rbac,
        }
    }

    pub fn of_finalizer(&self, finalizer: &str, object: &Identity) -> Serving {
        self.among(&self.candidates(finalizer, &object.kind), finalizer, object)
    }

    /// Those that may serve the finalizer in some namespace. They can be reused for a whole kind.
    pub fn candidates(&self, finalizer: &str, kind: &Kind) -> Vec<usize> {
        let (known, crd) = (controllers::clearing(finalizer), kind.to_string());
        self.all_that(|workload| {
            let mut grants = self
                .rbac
                .updates(&workload.accounts)
                .map(|(grant, _)| grant);
            known.is_some_and(|known| workload.is(known))
                || workload.defines.contains(&crd)
                || grants.any(|it| it.is_for_everything() || it.names(&kind.plural, &kind.group))
        })
    }

    pub fn among(&self, candidates: &[usize], finalizer: &str, object: &Identity) -> Serving {
        let (known, crd) = (controllers::clearing(finalizer), object.kind.to_string());
        let basis = |workload: &Installation| {
            // Two releases of one controller may each have their own namespaces.
            if workload.workloads.is_empty()
                || self.rbac.confines_elsewhere(&workload.accounts, object)
            {
                return None;
            }
            match known {
                // Many may update an Ingress, and only one clears this finalizer.
                Some(controller) => workload.is(controller).then_some(Basis::Catalog),
                None if workload.defines.contains(&crd) => Some(Basis::ShipsTheCrd),
                // The catalog names its owner, and a role is too little to say that this is the one.
                None if catalog::look_up(finalizer).is_some() => None,
                None => self.role(workload, object),
            }
        };
        if let Some(best) = candidates
            .iter()
            .filter_map(|it| basis(&self.installations[*it]))
            .min()
        {
            let found = self.narrow(candidates, |it| basis(it) == Some(best));
            let found = self.prefer(&found, |it| self.role(it, object).is_some());
            let (workloads, suspects) = match best {
                Basis::WildcardRole => (Vec::new(), found.clone()),
                _ => (found.clone(), Vec::new()),
            };
            let mut others = self.narrow(candidates, |it| {
                self.role(it, object) == Some(Basis::Role) && !is_builtin_group(&object.kind.group)
            });
            others.retain(|it| !found.contains(it));
            return Serving {
                others,
                ..self.serving(Location::InCluster(best), workloads, suspects, found)
            };
        }
        let with_a_role = self.narrow(candidates, |it| self.role(it, object).is_some());
        let named = self.narrow(&with_a_role, |it| {
            self.role(it, object) == Some(Basis::Role)
        });
        let suspects = match named.is_empty() {
            // Many may update a Service, and that says nothing.
            _ if is_builtin_group(&object.kind.group) => Vec::new(),
            true => with_a_role.clone(),
            false => named.clone(),
        };
        let (location, responsible) = match known {
            Some(it) if it.may_run_outside && !self.rbac.has_a_vendors_role() => {
                (Location::HardlyOutside(known), with_a_role)
            }
            Some(it) if it.may_run_outside || it.charts.is_empty() => {
                (Location::MaybeOutside(known), named)
            }
            Some(known) => (Location::Missing(known), named),
            None => (Location::Unknown, with_a_role),
        };
        self.serving(location, Vec::new(), suspects, responsible)
    }

    pub fn of_driver(&self, driver: &str) -> Serving {
        let volume = Identity {
            kind: Builtin::PersistentVolume.kind().clone(),
            namespace: None,
            name: "".into(),
            uid: Uid::default(),
        };
        let has_sidecar = |it: &Installation| it.runs(|file| &file.storage_images);
        let known = self.all_that(|workload| {
            let mut all =
                controllers::all().filter(|it| it.csi_drivers.iter().any(|it| it == driver));
            all.any(|it| workload.is(it))
        });
        let shipped = self.all_that(|it| it.csi_drivers.contains(driver));
        let basis = match (known.first(), shipped.first()) {
            (Some(_), _) => Basis::Catalog,
            (None, Some(_)) => Basis::ShipsTheCsiDriver,
            (None, None) => {
                let provisioners = self.all_that(|it| {
                    it.runs(|file| &file.provisioner_images)
                        || self.role(it, &volume) == Some(Basis::Role)
                });
                // A hosted control plane may run the provisioner, and the nodes then still run its plugin.
                let has_plugin = self
                    .installations
                    .iter()
                    .any(|it| has_sidecar(it) && !it.health.is_dead());
                let location = match provisioners.is_empty() {
                    _ if catalog::has(|file| &file.vendor_drivers, driver) => {
                        Location::MaybeOutside(None)
                    }
                    true if has_plugin || self.rbac.has_a_vendors_role() => {
                        Location::MaybeOutside(None)
                    }
                    true => Location::HardlyOutside(None),
                    false => Location::Unknown,
                };
                return self.serving(
                    location,
                    Vec::new(),
                    self.all_that(has_sidecar),
                    provisioners,
                );
            }
        };
        let with_known =
            |some: Vec<usize>| BTreeSet::from_iter(some.into_iter().chain(known.clone()));
        // A node plugin must stay to unmount, and cannot delete a disk.
        let workloads = Vec::from_iter(with_known(self.prefer(&shipped, has_sidecar)));
        let own = Vec::from_iter(with_known(shipped));
        let responsible = self.prefer(&own, |it| self.role(it, &volume).is_some());
        self.serving(
            Location::InCluster(basis),
            workloads,
            Vec::new(),
            responsible,
        )
    }

    fn serving(
        &self,
        location: Location,
        workloads: Vec<usize>,
        suspects: Vec<usize>,
        responsible: Vec<usize>,
    ) -> Serving {
        let health = responsible.iter().map(|it| self.installations[*it].health);
        Serving {
            location,
            workloads,
            suspects,
            others: Vec::new(),
            health: health.max().unwrap_or_default(),
            responsible,
        }
    }

    /// What a workload's roles say, whatever the finalizer.
    fn role(&self, workload: &Installation, object: &Identity) -> Option<Basis> {
        let (kind, grants) = (&object.kind, self.rbac.updates(&workload.accounts));
        let in_reach = grants
            .filter(|(_, only_in)| only_in.is_none() || *only_in == object.namespace.as_deref());
        let of_grant =
            in_reach.filter_map(|(grant, _)| match grant.names(&kind.plural, &kind.group) {
                true => Some(Basis::Role),
                false => grant.is_for_everything().then_some(Basis::WildcardRole),
            });
        of_grant.min()
    }

    fn all_that(&self, test: impl Fn(&Installation) -> bool) -> Vec<usize> {
        (0..self.installations.len())
            .filter(|it| test(&self.installations[*it]))
            .collect()
    }

    fn narrow(&self, some: &[usize], test: impl Fn(&Installation) -> bool) -> Vec<usize> {
        some.iter()
            .copied()
            .filter(|it| test(&self.installations[*it]))
            .collect()
    }

    /// Those that pass the test, if any do. A release may hold much beside its controller.
    fn prefer(&self, some: &[usize], test: impl Fn(&Installation) -> bool) -> Vec<usize> {
        Some(self.narrow(some, test))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| some.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn the_strongest_evidence_decides() {
        let mut rbac = Rbac::default();
        let mut workload = |name: &str, image: &str, binding: &str, rule| {
            let pod = json!({"serviceAccountName": name, "containers": [{"image": image}]});
            let mut it = Installation::default();
            it.add(&json!({"kind": "Deployment", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}}), "ops");
            rbac.add(
                &json!({"kind": "ClusterRole", "metadata": {"name": name}, "rules": [rule]}),
                "ops",
            );
            let subjects = json!([{"kind": "ServiceAccount", "name": name}]);
            rbac.add(&json!({"kind": binding, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": subjects}), "ops");
            it
        };
        let may =
            |verb, resource| json!({"apiGroups": ["*"], "resources": [resource], "verbs": [verb]});
        let everywhere = "ClusterRoleBinding";
        let mut shipper = workload("shipper", "x", everywhere, may("get", "pods"));
        shipper.defines.insert("widgets.example.com".into());
        let all = [
            workload(
                "mirrored",
                "corp.example/eks/aws-load-balancer-controller:v2@sha256:0",
                everywhere,
                may("get", "pods"),
            ),
            shipper,
            workload("patcher", "x", everywhere, may("patch", "widgets")),
            workload("admin", "x", everywhere, may("*", "*")),
            workload("reader", "x", everywhere, may("get", "widgets")),
            workload("reporter", "x", everywhere, may("update", "widgets/status")),
            workload(
                "local",
                "aws-load-balancer-controller",
                "RoleBinding",
                may("update", "widgets"),
            ),
            workload(
                "picky",
                "x",
                everywhere,
                json!({"apiGroups": ["*"], "resources": ["widgets"], "verbs": ["*"], "resourceNames": ["own"]}),
            ),
        ];
        let widget = Sample::of("Widget", "w").0.object().id;
        for (finalizer, from, expected) in [
            (
                "ingress.k8s.aws/resources",
                0,
                Some((Basis::Catalog, "ops/mirrored")),
            ),
            ("ingress.k8s.aws/resources", 1, None),
            ("foregroundDeletion", 0, None),
            (
                "example.com/x",
                0,
                Some((Basis::ShipsTheCrd, "ops/shipper")),
            ),
            ("example.com/x", 2, Some((Basis::Role, "ops/patcher"))),
            ("example.com/x", 3, Some((Basis::WildcardRole, "ops/admin"))),
            ("example.com/x", 4, None),
            ("wrangler.cattle.io/node", 2, None),
        ] {
            let installations = &all[from..];
            let controllers = Controllers {
                installations,
                rbac: &rbac,
            };
            let serving = controllers.of_finalizer(finalizer, &widget);
            let name = |index: &usize| installations[*index].workloads[0].to_string();
            let found = serving
                .basis()
                .map(|basis| (basis, Vec::from_iter(serving.responsible.iter().map(name))));
            assert_eq!(
                found,
                expected.map(|(basis, name)| (basis, vec![name.to_owned()])),
                "{finalizer} {from}"
            );
        }
    }

    /// A cluster with one workload, whose role is for Widgets.
    fn ask(image: &str, health: Health, question: impl Fn(Controllers<'_>) -> Serving) -> Serving {
        let pod = json!({"containers": [{"image": image}]});
        let metadata = json!({"name": "it", "namespace": "home"});
        let body = json!({"kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": pod}}});
        let (workload, mut rbac) = (Installation::of_workload(&body), Rbac::default());
        let rule =
            json!({"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["update"]});
        rbac.add(
            &json!({"kind": "ClusterRole", "metadata": {"name": "it"}, "rules": [rule]}),
            "",
        );
        let subject = json!({"kind": "ServiceAccount", "namespace": "home", "name": "default"});
        rbac.add(&json!({"kind": "ClusterRoleBinding", "roleRef": {"kind": "ClusterRole", "name": "it"}, "subjects": [subject]}), "");
        question(Controllers {
            installations: &[Installation { health, ..workload }],
            rbac: &rbac,
        })
    }

    #[test]
    #[rustfmt::skip]
    fn each_verdict_on_a_finalizer() {
        use {Death::*, Health::*};
        let (own, keda) = ("example.com/it", "finalizer.keda.sh");
        // The last two: what abandoning takes it for, and whether a clean-up stops waiting for it.
        for (image, health, kind, finalizer, death, is_off) in [
            ("operator", Running,      "Widget",    own,  None,           false),
            ("operator", NotReady,     "Widget",    own,  Some(Proven),   false),
            ("operator", ScaledToZero, "Widget",    own,  Some(Proven),   true),
            ("operator", Running,      "Fleet",     own,  Some(Presumed), true),
            ("keda",     Running,      "Fleet",     keda, None,           false),
            ("keda",     NotReady,     "Fleet",     keda, Some(Proven),   false),
            ("operator", Running,      "Fleet",     keda, Some(Proven),   true),
            ("renamed",  Running,      "Widget",    keda, None,           false),
            ("renamed",  ScaledToZero, "Widget",    keda, Some(Proven),   false),
            ("operator", NotReady,     "Service",   "service.kubernetes.io/load-balancer-cleanup", None, false),
            ("operator", NotReady,     "Ingress",   "networking.gke.io/ingress-finalizer",         None, false),
            ("operator", NotReady,     "NodeClaim", "karpenter.sh/termination",          Some(Presumed), false),
        ] {
            let id = Sample::of(kind, "it").0.object().id;
            let serving = ask(image, health, |it| it.of_finalizer(finalizer, &id));
            let found = (serving.death(), serving.is_switched_off(true, true));
            assert_eq!(found, (death, is_off), "{image} {health:?} {kind} {finalizer}");
            assert_eq!(serving.is_switched_off(false, true), is_off && serving.basis().is_some());
        }
    }

    #[test]
    fn each_verdict_on_a_driver() {
        use {Death::*, Health::*};
        for (image, health, driver, expected) in [
            ("csi-provisioner", Running, "disk", None),
            ("csi-provisioner", NotReady, "disk", Some(Presumed)),
            ("csi-provisioner", NotReady, "pd.csi.storage.gke.io", None),
            ("operator", NotReady, "disk", Some(Presumed)),
            ("csi-node-driver-registrar", Running, "disk", None),
            (
                "longhorn-manager",
                NotReady,
                "driver.longhorn.io",
                Some(Proven),
            ),
        ] {
            let serving = ask(image, health, |it| it.of_driver(driver));
            assert_eq!(serving.death(), expected, "{image} {driver}");
        }
    }
}
