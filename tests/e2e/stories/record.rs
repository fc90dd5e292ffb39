//! What happened, as told by the API server's audit log and by the JSON reports.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The granted writes of the provider, the simulators and the controller manager, oldest first.
pub struct History {
    provider: String,
    writes: Vec<Request>,
}

impl History {
    pub fn of(cluster: &Cluster) -> Result<Self> {
        let provider = cluster.provider().name.clone();
        let mut writes = Vec::new();
        for user in [provider.as_str(), "simulator", "controller-manager"] {
            writes.extend(
                cluster
                    .requests_by(user)?
                    .into_iter()
                    .filter(|it| it.is_write() && it.status < 300),
            );
        }
        writes.sort_by_key(|write| write.time);
        Ok(Self { provider, writes })
    }

    fn times(&self, kind: &str, key: &str, wanted: impl Fn(&Request) -> bool) -> Vec<Timestamp> {
        let found = self
            .writes
            .iter()
            .filter(|it| it.kind == kind && it.key == key && wanted(it));
        found.map(|write| write.time).collect()
    }

    /// When its deletion began.
    pub fn deleted(&self, kind: &str, key: &str) -> Timestamp {
        let times = self.times(kind, key, |it| it.verb == "delete");
        *times
            .first()
            .unwrap_or_else(|| panic!("{kind} {key} was never deleted"))
    }

    /// When a simulated controller or node let it go.
    pub fn released(&self, kind: &str, key: &str) -> Timestamp {
        let deleted = self.deleted(kind, key);
        let lets_go =
            |it: &Request| it.patches_finalizers() || (kind == "pods" && it.verb == "delete");
        let times = self.times(kind, key, |it| {
            it.user == "simulator" && it.time > deleted && lets_go(it)
        });
        *times
            .last()
            .unwrap_or_else(|| panic!("{kind} {key} was never released"))
    }

    /// When a simulated controller last changed its finalizers.
    pub fn finalizers_changed(&self, kind: &str, key: &str) -> Timestamp {
        let times = self.times(kind, key, |it| {
            it.user == "simulator" && it.patches_finalizers()
        });
        *times
            .last()
            .unwrap_or_else(|| panic!("the finalizers of {kind} {key} never changed"))
    }

    pub fn times_created(&self, kind: &str, key: &str) -> usize {
        self.times(kind, key, |it| it.verb == "create").len()
    }

    /// The keys of the objects whose finalizers the provider patched.
    pub fn finalizer_patches(&self) -> Vec<&str> {
        let ours = self
            .writes
            .iter()
            .filter(|it| it.user == self.provider && it.patches_finalizers());
        ours.map(|write| write.key.as_str()).collect()
    }
}

/// Asserts that these moments came in this order.
#[track_caller]
pub fn in_order(moments: &[Timestamp]) {
    assert!(moments.is_sorted(), "out of order: {moments:#?}");
}

/// A folder of reports.
pub struct Reports(Scratch);

impl Reports {
    pub fn new() -> Result<Self> {
        Scratch::new("reports").map(Self)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn file(&self) -> PathBuf {
        self.0.join("report.json")
    }

    /// `destroy`, reporting to this folder.
    pub fn destroy(&self, stack: &Stack) -> Invocation {
        stack.destroy().env("TEARDOWN_REPORT_DIR", self.folder())
    }

    pub fn steps(&self) -> Result<Vec<Value>> {
        let mut steps = Vec::new();
        for entry in fs::read_dir(self.folder())? {
            let report: Value = serde_json::from_slice(&fs::read(entry?.path())?)?;
            steps.extend_from_slice(report.items("/steps"));
        }
        ensure!(!steps.is_empty(), "no step was reported");
        Ok(steps)
    }

    /// The entries of every step's list of this name.
    pub fn entries(&self, list: &str) -> Result<Vec<Value>> {
        Ok(self
            .steps()?
            .iter()
            .flat_map(|step| step.items(&format!("/{list}")).to_vec())
            .collect())
    }

    /// The objects in [`Reports::entries`], each once and sorted, as `Kind/name`.
    pub fn objects(&self, list: &str) -> Result<Vec<String>> {
        let entries = self.entries(list)?;
        let members = entries.iter().flat_map(|it| {
            if list == "blocking" {
                it.items("/objects")
            } else {
                std::slice::from_ref(it)
            }
        });
        let objects = members.map(|entry| entry.get("object").unwrap_or(entry));
        let mut names: Vec<_> = objects
            .map(|it| format!("{}/{}", it.text("/kind"), it.text("/name")))
            .collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The cloud identifiers of all possible leaks, each once and sorted.
    pub fn leaked_ids(&self) -> Result<Vec<String>> {
        let leaks = self.entries("possible_leaks")?;
        let ids = leaks
            .iter()
            .flat_map(|leak| leak.items("/cloud_ids"))
            .filter_map(Value::as_str);
        let mut ids: Vec<_> = ids.map(String::from).collect();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    #[track_caller]
    pub fn assert_clean(&self) -> Result<()> {
        for list in ["forced", "possible_leaks", "came_back", "blocking"] {
            assert_eq!(self.objects(list)?, [""; 0], "{list}");
        }
        Ok(())
    }
}
