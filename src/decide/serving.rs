//! Which workloads serve a finalizer. The answer may make a guard wait or warn, and never permits a write.

use crate::plan::catalog::{controllers, look_up};
use crate::plan::installation::Installation;
use crate::plan::object::Identity;
use crate::plan::rbac::Rbac;

/// What the answer rests on, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Catalog,
    ShipsTheCrd,
    Role,
    WildcardRole,
}

impl Basis {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Catalog => "as the catalog says",
            Self::ShipsTheCrd => "whose release has this kind's CRD",
            Self::Role => "which may update this kind",
            Self::WildcardRole => "which may update every kind",
        }
    }
}

/// What the roles of some workloads say, whatever the finalizer.
pub fn by_role(it: &Installation, object: &Identity, rbac: &Rbac) -> Option<Basis> {
    let kind = &object.kind;
    let in_reach = rbac
        .updates(&it.accounts)
        .filter(|(_, only_in)| only_in.is_none() || *only_in == object.namespace.as_deref());
    let of_grant = in_reach.filter_map(|(grant, _)| match grant.names(&kind.plural, &kind.group) {
        true => Some(Basis::Role),
        false => grant.is_for_everything().then_some(Basis::WildcardRole),
    });
    of_grant.min()
}

/// Those of the candidates for which most is to be said. Nothing if that is unknown.
pub fn servers<'a>(
    finalizer: &str,
    object: &Identity,
    candidates: &'a [Installation],
    rbac: &Rbac,
) -> Option<(Basis, Vec<&'a Installation>)> {
    let (known, kind) = (controllers::clearing(finalizer), &object.kind);
    let basis = |it: &Installation| {
        // Two releases of one controller may each have their own namespaces.
        if it.workloads.is_empty() || rbac.confines_elsewhere(&it.accounts, object) {
            return None;
        }
        // Many may update an Ingress, and only one clears this finalizer.
        if let Some(controller) = known {
            return controller.is(it).then_some(Basis::Catalog);
        }
        if it.defines.contains(&kind.to_string()) {
            return Some(Basis::ShipsTheCrd);
        }
        // Its owner is known, and a role is too little to say that this is the one.
        if look_up(finalizer).is_some() {
            return None;
        }
        by_role(it, object, rbac)
    };
    let best = candidates.iter().filter_map(basis).min()?;
    Some((
        best,
        candidates
            .iter()
            .filter(|it| basis(it) == Some(best))
            .collect(),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::testing::Sample;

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
            let found = servers(finalizer, &widget, &all[from..], &rbac);
            let found = found.map(|(basis, them)| {
                (
                    basis,
                    Vec::from_iter(them.iter().map(|it| it.workloads[0].to_string())),
                )
            });
            assert_eq!(
                found,
                expected.map(|(basis, name)| (basis, vec![name.to_owned()])),
                "{finalizer} {from}"
            );
        }
    }
}
