//! A controller outlives what it serves, and what an uninstall leaves is named.

mod catalog_file;
mod naming;
mod waiting;

use crate::scene::*;
use crate::support::*;

/// The release `$NS/<label>`, and its guard.
fn guarded(label: &str, chart: &Chart, release_lines: &str, guard_lines: &str) -> String {
    let of =
        format!("release = helm_release.{label}.name\nnamespace = helm_release.{label}.namespace");
    Stack::helm_release(label, &format!("$NS/{label}"), chart, release_lines)
        + &guard(label, &[&of, guard_lines])
}

/// A Deployment that is named after its release.
fn deployment(image: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{ name: '{{{{ .Release.Name }}}}' }}
spec:
  selector: {{ matchLabels: {{ app: '{{{{ .Release.Name }}}}' }} }}
  template:
    metadata: {{ labels: {{ app: '{{{{ .Release.Name }}}}' }} }}
    spec: {{ containers: [{{ name: main, image: {image} }}] }}"
    )
}

/// The entries of the reports so far, each as its reason and the names of its objects.
fn left_behind(scene: &Scene) -> Result<Vec<String>> {
    let summary = |entry: &Value| {
        let names: Vec<_> = entry
            .items("/objects")
            .iter()
            .map(|it| it.text("/object/name"))
            .collect();
        format!("{}: {}", entry.text("/reason"), names.join(" "))
    };
    let reports = scene.reports()?;
    Ok(reports
        .iter()
        .flat_map(|it| it.items("/left_behind"))
        .map(summary)
        .collect())
}

/// The steps that the first report gives.
fn removal_steps(scene: &Scene) -> Result<String> {
    let reports = scene.reports()?;
    let entries = reports.iter().flat_map(|it| it.items("/left_behind"));
    Ok(entries.map(|it| it.text("/remove_with")).collect())
}
