//! Decodes a release record: base64 of JSON, usually gzipped. Helm 3 and 4 write the same.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use serde::Deserialize;
use teardown_support::json_size;
use teardown_support::problem::Invalid;
use teardown_support::words::excerpt;

use super::allowance::{self, Allowance};
use super::footprint::{Footprint, HookObject};
use super::hooks::{HookPod, PreDelete};
use super::manifest::{self, DefinedKind, Manifested};
use crate::api::qualified;

/// A record is at most 1 MiB packed, and real ones unpack to under 20 MiB.
pub(super) const LARGEST_UNPACKED: u64 = 128 << 20;

#[derive(Clone, Debug)]
pub struct Release {
    pub status: Status,
    pub objects: Vec<Manifested>,
    /// From the chart's own `crds/` folder. Helm does not record those of subcharts.
    pub static_crds: Vec<DefinedKind>,
    /// `Kind name` of each hook whose last run failed.
    pub failed_hooks: Vec<String>,
}

/// A [`Release`], and the rest of what a guard needs from its record.
pub struct Installed {
    pub release: Release,
    pub pre_delete: Option<PreDelete>,
    /// Before the deletes, or after them.
    pub has_delete_hook: bool,
    pub hook_pods: Vec<HookPod>,
    /// The names of its ClusterRoles that have an `aggregationRule`.
    pub aggregated_roles: Vec<String>,
    pub footprint: Footprint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Deployed,
    Superseded,
    Failed,
    Uninstalling,
    Uninstalled,
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Status {
    /// Helm's last operation on it failed, or has not ended.
    pub fn is_unfinished(self) -> bool {
        !matches!(
            self,
            Self::Deployed | Self::Superseded | Self::Uninstalled | Self::Unknown
        )
    }
}

/// A hook that Helm began, and did not see succeed.
#[derive(Clone, Debug)]
pub struct UnfinishedHook {
    /// Such as `pre-delete`.
    pub events: String,
    pub object: Manifested,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("it is not base64")]
    NotBase64,
    #[error("it is not a Helm release in JSON")]
    NotARelease,
    #[error("it unpacks to more than the limit of {} MiB", LARGEST_UNPACKED >> 20)]
    TooLarge,
    #[error("in its manifest, {0}")]
    Manifest(#[from] Invalid),
}

#[derive(Deserialize)]
struct StoredRelease {
    info: Info,
    #[serde(default)]
    manifest: String,
    hooks: Option<Vec<RecordedHook>>,
    chart: Option<Chart>,
}

#[derive(Deserialize)]
struct Info {
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedHook {
    kind: String,
    name: String,
    manifest: String,
    events: Option<Vec<String>>,
    delete_policies: Option<Vec<String>>,
    last_run: HookRun,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookRun {
    phase: String,
}

#[derive(Default, Deserialize)]
struct Chart {
    metadata: Option<ChartMetadata>,
    files: Option<Vec<ChartFile>>,
}

#[derive(Deserialize)]
struct ChartMetadata {
    name: Option<String>,
}

#[derive(Deserialize)]
struct ChartFile {
    name: String,
    data: Option<String>,
}

impl RecordedHook {
    fn title(&self) -> String {
        excerpt(&format!("{} {}", self.kind, self.name))
    }

    fn runs_at(&self, event: &str) -> bool {
        self.events.iter().flatten().any(|it| it == event)
    }

    fn is_for_the_uninstall(&self) -> bool {
        self.runs_at("pre-delete") || self.runs_at("post-delete")
    }

    /// The hook objects that would still exist after an uninstall.
    fn survivors(
        &self,
        namespace: &str,
        allowance: &mut Allowance,
    ) -> impl Iterator<Item = HookObject> + use<> {
        let is_still_to_run = self.is_for_the_uninstall();
        let is_removed = is_still_to_run
            && self
                .delete_policies
                .iter()
                .flatten()
                .any(|it| it == "hook-succeeded");
        let objects = manifest::objects_within(&self.manifest, namespace, allowance)
            .ok()
            .filter(|_| !is_removed);
        objects.into_iter().flatten().map(move |object| HookObject {
            object,
            is_still_to_run,
        })
    }
}

pub(super) fn decode(payload: &[u8], namespace: &str) -> Result<Installed, RecordError> {
    let packed = BASE64_STANDARD
        .decode(payload.trim_ascii())
        .map_err(|_| RecordError::NotBase64)?;
    let record = parse(&packed, LARGEST_UNPACKED)?;
    let (mut static_crds, mut allowance) = (Vec::new(), Allowance::default());
    let chart = record.chart.unwrap_or_default();
    for file in chart.files.into_iter().flatten() {
        let is_manifest = [".yaml", ".yml", ".json"]
            .iter()
            .any(|it| file.name.ends_with(it));
        if file.name.starts_with("crds/") && is_manifest {
            let text = BASE64_STANDARD
                .decode(file.data.unwrap_or_default())
                .map_err(|_| RecordError::NotBase64)?;
            // Helm could not have installed a file that does not parse.
            let objects = manifest::objects_within(
                &String::from_utf8_lossy(&text),
                namespace,
                &mut allowance,
            )
            .unwrap_or_default();
            allowance.check()?;
            static_crds.extend(objects.into_iter().filter_map(|object| object.defines));
        }
    }
    let hooks = record.hooks.unwrap_or_default();
    let failed = hooks.iter().filter(|hook| hook.last_run.phase == "Failed");
    let release = Release {
        status: record.info.status,
        objects: manifest::objects_within(&record.manifest, namespace, &mut allowance)?,
        static_crds,
        failed_hooks: failed.map(RecordedHook::title).collect(),
    };
    let mut footprint = Footprint::of(&record.manifest, namespace);
    for hook in &hooks {
        footprint
            .hooks
            .extend(hook.survivors(namespace, &mut allowance));
        allowance.check()?;
    }
    footprint
        .installation
        .charts
        .extend(chart.metadata.and_then(|it| it.name));
    let templated = release.objects.iter().filter_map(|it| it.defines.as_ref());
    footprint.installation.defines = templated
        .chain(&release.static_crds)
        .map(|it| qualified(&it.plural, &it.group))
        .collect();
    let (pre_delete, others): (Vec<_>, Vec<_>) =
        (hooks.iter()).partition(|hook| hook.runs_at("pre-delete"));
    let pre_delete: Vec<_> = pre_delete
        .iter()
        .map(|it| (it.title(), &*it.manifest))
        .collect();
    let others = others
        .iter()
        .map(|it| &*it.manifest)
        .chain([&*record.manifest]);
    Ok(Installed {
        release,
        footprint,
        has_delete_hook: hooks.iter().any(RecordedHook::is_for_the_uninstall),
        hook_pods: (hooks.iter().filter(|it| it.is_for_the_uninstall()))
            .flat_map(|it| HookPod::all_in(&it.manifest, namespace, it.runs_at("pre-delete")))
            .collect(),
        pre_delete: PreDelete::of(&pre_delete, others, namespace),
        aggregated_roles: manifest::aggregated_roles(&record.manifest),
    })
}

/// A failed uninstall does not save the record again, so its hook stays `Running` there.
pub(super) fn unfinished_hooks(
    payload: &[u8],
    namespace: &str,
) -> Result<Vec<UnfinishedHook>, RecordError> {
    let packed = BASE64_STANDARD
        .decode(payload.trim_ascii())
        .map_err(|_| RecordError::NotBase64)?;
    let record = parse(&packed, LARGEST_UNPACKED)?;
    let mut allowance = Allowance::default();
    let unfinished = |hook: RecordedHook| {
        allowance.check().ok()?;
        let events = hook.events?;
        let is_current = record.info.status != Status::Uninstalling
            || events.iter().any(|it| it.ends_with("-delete"));
        let is_test = events.iter().all(|it| it.starts_with("test"));
        if !is_current || is_test || matches!(&*hook.last_run.phase, "" | "Succeeded") {
            return None;
        }
        Some(UnfinishedHook {
            events: excerpt(&events.join(", ")),
            object: manifest::objects_within(&hook.manifest, namespace, &mut allowance)
                .ok()?
                .pop()?,
        })
    };
    let hooks = record.hooks.into_iter().flatten();
    let found = hooks.filter_map(unfinished).collect();
    allowance.check()?;
    Ok(found)
}

fn parse(packed: &[u8], limit: u64) -> Result<StoredRelease, RecordError> {
    serde_json::from_slice(&unpack(packed, limit)?).map_err(|_| RecordError::NotARelease)
}

/// The JSON, if it is small enough to be parsed.
pub(super) fn unpack(packed: &[u8], limit: u64) -> Result<Cow<'_, [u8]>, RecordError> {
    let mut json = Cow::Borrowed(packed);
    if packed.starts_with(&[0x1f, 0x8b, 0x08]) {
        let (mut source, mut unpacked) = (GzDecoder::new(packed).take(limit), Vec::new());
        source
            .read_to_end(&mut unpacked)
            .map_err(|_| RecordError::NotARelease)?;
        if source.limit() == 0 {
            return Err(RecordError::TooLarge);
        }
        json = unpacked.into();
    }
    match json_size::nodes(&json) > allowance::MOST_NODES {
        true => Err(allowance::exceeded().into()),
        false => Ok(json),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn gzip(record: &Value) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(record.to_string().as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn record(names: &[String]) -> Value {
        let document =
            |name| format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: '{name}'}}\n");
        let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.b.io}, spec: {group: b.io, names: {plural: as}}}";
        json!({
            "info": {"status": "pending-upgrade", "deleted": ""},
            "config": {"password": "hunter2"},
            "manifest": names.iter().map(document).collect::<String>(),
            "hooks": [{"kind": "Job", "name": "h", "last_run": {"phase": "Failed"}}, {"name": "unrun"}],
            "chart": {"files": [{"name": "crds/a.yaml", "data": BASE64_STANDARD.encode(crd)}]},
        })
    }

    #[test]
    fn a_record_past_the_limit_is_refused() {
        let bomb = gzip(&json!({"info": {}, "config": "0".repeat(5000)}));
        assert!(matches!(parse(&bomb, 4000), Err(RecordError::TooLarge)));
        assert!(parse(&bomb, 6000).is_ok());
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn reads_records_packed_or_not(names in prop::collection::vec("[a-z0-9]{1,9}", 0..4), packed: bool) {
            let record = record(&names);
            let bytes = if packed { gzip(&record) } else { record.to_string().into_bytes() };
            let release = decode(BASE64_STANDARD.encode(bytes).as_bytes(), "ns").unwrap().release;
            prop_assert_eq!(release.objects.into_iter().map(|it| it.name).collect::<Vec<_>>(), names);
            prop_assert_eq!(release.status, Status::PendingUpgrade);
            prop_assert_eq!(release.failed_hooks, ["Job h"]);
            prop_assert_eq!(&release.static_crds[0].plural, "as");
        }

        #[test]
        fn a_cut_record_is_an_error_that_quotes_nothing(cut: prop::sample::Index, packed: bool) {
            let record = record(&["a".into()]);
            let bytes = if packed { gzip(&record) } else { record.to_string().into_bytes() };
            let payload = BASE64_STANDARD.encode(&bytes[..cut.index(bytes.len())]);
            let error = decode(payload.as_bytes(), "ns").err().unwrap();
            let shown = format!("{error} {error:?}");
            prop_assert!(!shown.contains("hunter2"));
        }
    }
}
