//! Holds a destroy to the record of an earlier one: its reports, and its writes step by step.
//! After a change that is meant, `make golden` records them again.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::*;

/// They differ from run to run.
const VARYING: [&str; 11] = [
    "created_at",
    "seen_at",
    "service_uids",
    "uid",
    "id",
    "cluster_uid",
    "started_at",
    "finished_at",
    "seconds",
    "version",
    "provider_version",
];
const WRITTEN: [&str; 3] = ["deleted", "patched", "forced"];

/// Compares the reports in `folder` with `golden/NAME.json`. Each step gains `writes`: what the
/// audit log shows that the provider sent for its objects while it ran.
pub fn check(name: &str, folder: &Path, cluster: &Cluster) -> Result<()> {
    let mut writes = cluster.writes()?;
    writes.retain(|it| it.status < 300 && it.user_agent.starts_with("terraform-provider-teardown"));
    let mut reports = Vec::new();
    for entry in fs::read_dir(folder)? {
        let mut report: Value = fs::read_to_string(entry?.path())?.parse()?;
        let end: Timestamp = report.text("/finished_at").parse()?;
        let starts = report
            .items("/steps")
            .iter()
            .map(|step| step.text("/started_at").parse());
        let bounds: Vec<Timestamp> = starts.chain([Ok(end)]).collect::<Result<_, _>>()?;
        let steps = report["steps"].as_array_mut().context("steps")?;
        for (step, bounds) in steps.iter_mut().zip(bounds.windows(2)) {
            // Once its owner is deleted, the step and the garbage collector race for such an object.
            let races = |it: &Value| ["Pod", "Workload"].contains(&it.text("/kind"));
            let is_delete = step["action"] == "delete";
            let deleted = step["deleted"].as_array_mut().context("deleted")?;
            deleted.retain(|it| !(is_delete && races(it)));
            let keys = written_keys(step);
            let own = writes
                .iter()
                .filter(|it| (bounds[0]..bounds[1]).contains(&it.time) && keys.contains(&it.key));
            let lines = own.map(|it| format!("{} {} {}", it.verb, it.kind, it.key));
            step["writes"] = json!(BTreeSet::from_iter(lines));
        }
        let id = report.text("/id").to_owned();
        reports.push(steady(report.to_string().replace(&id, "ID").parse()?, ""));
    }
    reports.sort_by_key(Value::to_string);
    compare(name, &format!("{:#}\n", json!(reports)))
}

fn written_keys(step: &Value) -> BTreeSet<String> {
    let entries = WRITTEN
        .iter()
        .flat_map(|list| step.items(&format!("/{list}")));
    let key = |object: &Value| match object["namespace"].as_str() {
        Some(namespace) => format!("{namespace}/{}", object.text("/name")),
        None => object.text("/name").to_owned(),
    };
    entries
        .map(|entry| key(entry.get("object").unwrap_or(entry)))
        .collect()
}

/// Drops what varies and what is empty, writes an object on one line, and sorts every list but the steps.
fn steady(value: Value, key: &str) -> Value {
    match value {
        object if object.get("api_version").is_some() => {
            let names = ["/kind", "/namespace", "/name"].map(|field| object.text(field));
            json!(names.join(" ").replace("  ", " "))
        }
        Value::Object(mut fields) => {
            let is_cloud_id = key == "cloud_ids";
            fields.retain(|name, it| {
                (is_cloud_id || !VARYING.contains(&name.as_str()))
                    && !it.is_null()
                    && *it != json!([])
            });
            fields
                .into_iter()
                .map(|(name, it)| (name.clone(), steady(it, &name)))
                .collect()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(|it| steady(it, key)).collect();
            if key != "steps" && key != "holds_up" {
                items.sort_by_key(Value::to_string);
            }
            items.into()
        }
        // How long a step waited depends on the machine's load.
        Value::String(text) if key == "error" => {
            json!(text.split(", after ").next())
        }
        other => other,
    }
}

fn compare(name: &str, found: &str) -> Result<()> {
    let path = repository().join(format!("tests/e2e/golden/{name}.json"));
    if std::env::var_os("TEARDOWN_WRITE_GOLDEN").is_some() {
        return Ok(fs::write(path, found)?);
    }
    let recorded = fs::read_to_string(&path)?;
    let differs = recorded.lines().zip(found.lines()).find(|(a, b)| a != b);
    ensure!(
        recorded == found,
        "{name} differs from its record, first at {differs:?}:\n{found}"
    );
    Ok(())
}
