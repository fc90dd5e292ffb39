//! Which objects Terraform made, as their field managers tell. Nothing tells which state they are in.

use super::object::{FieldManager, Metadata};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerraformResource {
    /// Such as `kubernetes_ingress_v1`.
    Typed,
    /// `kubernetes_manifest` and its like.
    Manifest,
    /// The object is the release's record, or one that its chart has.
    HelmRelease,
}

impl TerraformResource {
    /// `kubernetes_labels` and its like have the same managers, on objects that others made.
    pub fn that_made(metadata: &Metadata) -> Option<Self> {
        let entries = || {
            let all = metadata.managed_fields.iter();
            all.filter(|it| it.subresource.is_none())
        };
        let (entry, resource) = entries().find_map(|it| Some((it, Self::named(&it.manager)?)))?;
        let was_first = |it: &FieldManager| it.time <= metadata.creation_timestamp;
        (resource != Self::Manifest || was_first(entry) || !entries().any(was_first))
            .then_some(resource)
    }

    fn named(manager: &str) -> Option<Self> {
        match manager {
            "HashiCorp" => Some(Self::Typed),
            "Terraform" => Some(Self::Manifest),
            _ if manager.starts_with("terraform-provider-helm") => Some(Self::HelmRelease),
            _ if manager.starts_with("terraform-provider-") => Some(Self::Manifest),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::TerraformResource::*;
    use super::*;

    #[test]
    fn only_the_maker_counts() {
        let (first, later) = ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z");
        for (managers, expected) in [
            (vec![("HashiCorp", later), ("manager", first)], Some(Typed)),
            (vec![("Terraform", later)], Some(Manifest)),
            (
                vec![("Terraform", first), ("manager", first)],
                Some(Manifest),
            ),
            (vec![("Terraform", later), ("kubectl-create", first)], None),
            (
                vec![("terraform-provider-helm_v3.1.2", first)],
                Some(HelmRelease),
            ),
            (vec![("Helm", first)], None),
        ] {
            let entries = managers
                .iter()
                .map(|(name, time)| json!({"manager": name, "time": time}));
            let metadata =
                json!({"creationTimestamp": first, "managedFields": Vec::from_iter(entries)});
            let found = TerraformResource::that_made(&serde_json::from_value(metadata).unwrap());
            assert_eq!(found, expected, "{managers:?}");
        }
    }
}
