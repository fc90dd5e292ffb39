//! What a destroy of the example did, as told by the audit log and by the report.

use std::fs;

use crate::support::*;

/// An object's *kind* and key.
pub type Named<'a> = (&'a str, &'a str);

/// The granted writes of the provider, Helm, the simulators and Kubernetes, oldest first.
pub struct Writes(Vec<Request>);

impl Writes {
    pub fn of(cluster: &Cluster) -> Result<Self> {
        let mut writes = Vec::new();
        for user in [&cluster.provider().name, "simulator", "controller-manager"] {
            writes.extend(cluster.requests_by(user)?);
        }
        writes.retain(|it| it.is_write() && it.status < 300);
        writes.sort_by_key(|write| write.time);
        Ok(Self(writes))
    }

    /// Helm has the same identity, and another user agent.
    pub fn ours(&self) -> impl Iterator<Item = &Request> {
        self.0
            .iter()
            .filter(|it| it.user_agent.contains("teardown"))
    }

    /// The keys of the objects of a kind that the provider wrote to, each once.
    pub fn touched(&self, kind: &str) -> Vec<&str> {
        let of_kind = self.ours().filter(|it| it.kind == kind);
        sorted(of_kind.map(|write| write.key.as_str()))
    }

    fn to(&self, (kind, key): Named) -> Vec<&Request> {
        Vec::from_iter(self.0.iter().filter(|it| it.kind == kind && it.key == key))
    }

    /// When its deletion began.
    pub fn deleted(&self, object: Named) -> Option<Timestamp> {
        let first = self.to(object).into_iter().find(|it| it.verb == "delete");
        first.map(|write| write.time)
    }

    /// When it was last deleted or lost a finalizer.
    fn gone(&self, object: Named) -> Option<Timestamp> {
        self.deleted(object)?;
        let ends = |it: &&Request| it.verb == "delete" || it.patches_finalizers();
        self.to(object).into_iter().rfind(ends).map(|it| it.time)
    }

    /// Asserts that each of `first` was gone before the deletion of any of `then` began.
    #[track_caller]
    pub fn assert_order(&self, first: &[Named], then: &[Named]) {
        for early in first {
            for late in then {
                let (gone, deleted) = (self.gone(*early), self.deleted(*late));
                assert!(
                    gone.is_some() && gone < deleted,
                    "{early:?} was gone at {gone:?}, and {late:?} deleted at {deleted:?}"
                );
            }
        }
    }
}

/// The one report in a folder.
pub struct Report(pub Value);

impl Report {
    pub fn read(folder: &Scratch) -> Result<Self> {
        let files = fs::read_dir(&**folder)?.collect::<Result<Vec<_>, _>>()?;
        ensure!(files.len() == 1, "the reports are {files:?}");
        Ok(Self(serde_json::from_slice(&fs::read(files[0].path())?)?))
    }

    /// The objects in a top-level list, as `Kind/name`.
    pub fn objects(&self, list: &str) -> Vec<String> {
        let entries = self.0.items(&format!("/{list}")).iter();
        let members = entries.flat_map(|it| match it.get("objects") {
            Some(_) => it.items("/objects"),
            None => std::slice::from_ref(it),
        });
        let objects = members.map(|it| it.get("object").unwrap_or(it));
        sorted(objects.map(|it| format!("{}/{}", it.text("/kind"), it.text("/name"))))
    }

    #[track_caller]
    pub fn assert_left_behind(&self, objects: &[&str]) {
        let left = self.objects("left_behind");
        for object in objects {
            assert!(
                left.iter().any(|it| it == object),
                "{object} is not in {left:?}"
            );
        }
    }

    #[track_caller]
    pub fn assert_done_without_force(&self) {
        assert_eq!(self.0["outcome"], "done");
        assert!(!self.0.items("/steps").is_empty());
        for step in self.0.items("/steps") {
            for list in ["/forced", "/repaired", "/came_back", "/blocking"] {
                assert!(step.items(list).is_empty(), "{list} in {step:#}");
            }
        }
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(items))
}
