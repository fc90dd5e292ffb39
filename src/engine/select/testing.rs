//! Objects for unit tests. Each has its name as its UID.

use super::lineage::{Descent, Objects};
use super::{Lineage, Seen, Survey, Verdict};
use crate::plan::builtin::Builtin;
use crate::plan::object::{Fetched, Metadata, Owner, PROTECT_ANNOTATION, Uid};

const FLUX: &str = "kustomize.toolkit.fluxcd.io";

pub struct Sample(Fetched, Verdict);

pub fn uid(name: &str) -> Uid {
    Uid(name.into())
}

pub fn objects(samples: impl IntoIterator<Item = Sample>) -> Objects {
    samples
        .into_iter()
        .map(|sample| (sample.0.metadata.uid.clone(), Box::new(sample.seen())))
        .collect()
}

/// What a wait step would find in a cluster of these.
pub fn survey(lineage: &Lineage, samples: impl IntoIterator<Item = Sample>) -> Survey {
    let seen = objects(samples);
    let mut placed = lineage.roots(&seen, true);
    lineage.descend(&seen, &mut placed, Descent::All, false);
    Survey {
        applied: lineage.applied_by(&seen, &placed),
        seen,
        placed,
        ..Survey::default()
    }
}

impl Sample {
    pub fn new(name: &str) -> Self {
        Self::of(Builtin::ConfigMap, name).within("home")
    }

    pub fn of(kind: Builtin, name: &str) -> Self {
        let metadata = Metadata {
            name: name.into(),
            uid: uid(name),
            ..Metadata::default()
        };
        Self(
            Fetched {
                kind: kind.kind().clone(),
                metadata,
                body: Default::default(),
            },
            Verdict::Other,
        )
    }

    pub fn within(mut self, namespace: &str) -> Self {
        self.0.metadata.namespace = Some(namespace.into());
        self
    }

    pub fn with_uid(mut self, other: &str) -> Self {
        self.0.metadata.uid = uid(other);
        self
    }

    pub fn kustomization(name: &str) -> Self {
        let mut sample = Self::new(name).finalizers(&["finalizers.fluxcd.io"]);
        let kind = std::sync::Arc::make_mut(&mut sample.0.kind);
        (kind.kind, kind.group) = ("Kustomization".into(), FLUX.into());
        sample
    }

    pub fn applied_by(mut self, kustomization: &str) -> Self {
        let labels = [("name", kustomization), ("namespace", "home")];
        self.0
            .metadata
            .labels
            .extend(labels.map(|(key, value)| (format!("{FLUX}/{key}"), value.into())));
        self
    }

    pub fn selected(self) -> Self {
        Self(
            self.0,
            Verdict::Selected {
                wave: Some(0),
                forceable: true,
            },
        )
    }

    pub fn owned_by(mut self, owners: &[&str]) -> Self {
        let owner = |name: &&str| Owner {
            uid: uid(name),
            name: (*name).into(),
            ..Owner::default()
        };
        self.0.metadata.owner_references = owners.iter().map(owner).collect();
        self
    }

    pub fn terminating(mut self) -> Self {
        self.0.metadata.deletion_timestamp = Some(jiff::Timestamp::UNIX_EPOCH);
        self
    }

    pub fn finalizers(mut self, finalizers: &[&str]) -> Self {
        self.0.metadata.finalizers = finalizers.iter().map(ToString::to_string).collect();
        self
    }

    pub fn protected(mut self) -> Self {
        self.0
            .metadata
            .annotations
            .insert(PROTECT_ANNOTATION.into(), "true".into());
        self
    }

    pub fn seen(self) -> Seen {
        Seen {
            object: self.0.object(),
            verdict: self.1,
            spared: false,
        }
    }
}
