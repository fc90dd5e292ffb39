//! Reports before 0.2.0 have some facts only in their sentences. This is the one place that reads
//! those, and the words here never change.

use crate::report::receipt::stored::{NotAReport, StoredId, StoredKind, StoredReport, StoredStep};

/// Reads a report of any release.
pub fn report(json: &[u8]) -> Result<StoredReport, NotAReport> {
    let mut report = StoredReport::as_written(json)?;
    if report.provider_version.is_none() {
        upgrade(&mut report);
    }
    Ok(report)
}

fn upgrade(report: &mut StoredReport) {
    let subject = &report.subject;
    let id_in_subject = || {
        let mut starts = ["anchor ", "guard ", "cluster clean-up "].into_iter();
        let id = starts
            .find_map(|it| subject.strip_prefix(it))?
            .split(' ')
            .next()?;
        (id.len() == 12 && id.chars().all(|it| it.is_ascii_hexdigit())).then(|| id.to_owned())
    };
    report.id = report.id.take().or_else(id_in_subject);
    report.kind = match report.id {
        Some(_) if subject.starts_with("cluster clean-up ") => Some(StoredKind::CleanUp),
        Some(_) if subject.starts_with("guard ") => Some(StoredKind::Guard),
        None if subject == "clean" => Some(StoredKind::CleanUp),
        _ => None,
    };
    for group in &mut report.left_behind {
        group.marked_protected = group.why.starts_with("teardown/protect is set");
    }
    let mut earlier = Vec::new();
    for step in &mut report.steps {
        // Only the name that a step gets by default shows its filters.
        step.has_only_a_name = !step.name.starts_with(&format!("{} ", step.action));
        step.key = Some(step.name.clone());
        step.awaits_volumes_of = awaits_volumes_of(step, &earlier);
        earlier.push(step.name.clone());
        for blockage in &mut step.blocking {
            let lists = blockage
                .evidence
                .iter()
                .filter_map(|it| it.strip_prefix("in the cloud it is "));
            let ids = lists.flat_map(|list| {
                list.split_once(" and ")
                    .map_or(list, |(shown, _)| shown)
                    .split(", ")
            });
            blockage.cloud_ids = ids.map(|id| StoredId::Untyped(id.into())).collect();
        }
    }
}

/// The default name of a wait for all volumes, or the two names that the recipe `volumes` gave.
fn awaits_volumes_of(step: &StoredStep, earlier: &[String]) -> Vec<String> {
    let kind = step
        .name
        .strip_prefix("wait for ")
        .map(|it| it.trim_end_matches(" named *"));
    match (&*step.action, kind, step.name.strip_suffix(": volumes")) {
        ("wait", Some("persistentvolumes" | "persistentvolume" | "pv"), _) => earlier.to_vec(),
        ("wait", _, Some(recipe)) => vec![format!("{recipe}: claims")],
        _ => Vec::new(),
    }
}
