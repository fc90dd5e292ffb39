//! The cloud's answer in words. All that came from a report or the cloud passes through [`Markup::literal`].

use teardown_support::words::{count, first_few, join};

use super::judge::{Certainty, ClusterResult, Entry, State};
use crate::cli::report::Markup;
use crate::cli::style::{BAD, GOOD, WARN, paint};

pub fn results(all: &[ClusterResult], markup: Markup) -> String {
    let body = String::from_iter(all.iter().map(|it| cluster(it, markup)));
    let (style, word, summary) = verdict(all);
    match markup {
        Markup::Text => format!("{}\n{} {summary}\n", body.trim_start(), paint(style, word)),
        Markup::Markdown => format!("## What the cloud says\n\n**{word}** {summary}\n{body}"),
    }
}

fn verdict(all: &[ClusterResult]) -> (anstyle::Style, &'static str, String) {
    let entries = |state| {
        all.iter()
            .flat_map(|it| &it.entries)
            .filter(|it| it.state == state)
            .count()
    };
    let found = |is_kept| {
        all.iter()
            .flat_map(|it| &it.findings)
            .filter(|it| it.is_kept == is_kept)
            .count()
    };
    let parts = [
        (found(false), "thing", "found by the search"),
        (
            entries(State::StillThere),
            "thing",
            "of the receipt still there",
        ),
        (
            entries(State::NotChecked),
            "thing",
            "of the receipt not checked",
        ),
        (
            found(true).max(entries(State::Kept)),
            "thing",
            "kept on purpose",
        ),
    ];
    let said = parts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|it| format!("{} {}", count(it.0, it.1), it.2));
    let said = Some(join(said, ", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("nothing was found".into());
    if all.iter().all(ClusterResult::is_clean) {
        (GOOD, "Clean:", said + ".")
    } else if parts[0].0 + parts[1].0 > 0 {
        (WARN, "Not clean:", said + ".")
    } else {
        (BAD, "Incomplete:", said + ", and not all could be checked.")
    }
}

fn cluster(result: &ClusterResult, markup: Markup) -> String {
    let name = result.cluster_name.as_ref().or(result.cluster_uid.as_ref());
    let parts = name
        .into_iter()
        .chain(&result.account)
        .chain(&result.region);
    let mut text = markup.heading(&format!(
        "Cluster {}",
        join(parts.map(|it| markup.literal(it)), ", ")
    ));
    text.extend(result.entries.iter().map(|it| entry(it, markup)));
    for it in &result.findings {
        let label = match it.certainty {
            _ if it.is_kept => "Kept",
            Certainty::Proven => "Left, proven",
            Certainty::Likely => "Left, likely",
        };
        text += &markup.item(
            "-",
            &format!("{label}: {} {}", it.r#type, markup.literal(&it.id)),
            &[format!("why: {}", it.why)],
        );
    }
    let note = |label, why| markup.item("-", &format!("{label}: {}", markup.literal(why)), &[]);
    text.extend(
        result
            .could_not_ask
            .iter()
            .map(|it| note("Could not ask", it)),
    );
    text.extend(
        result
            .not_searched
            .iter()
            .map(|it| note("Not searched", it)),
    );
    text
}

fn entry(entry: &Entry, markup: Markup) -> String {
    let label = match entry.state {
        State::Gone => "Gone",
        State::Searched => "Covered by the search",
        State::Kept => "Kept",
        State::NotChecked => "Not checked",
        State::CouldNotAsk => "Could not ask",
        State::StillThere => "Still there",
    };
    let objects = first_few(entry.objects.iter().map(|it| markup.literal(it)), 10);
    let ids = Vec::from_iter(
        entry
            .cloud_ids
            .iter()
            .map(|it| format!("in the cloud: {}", markup.literal(it))),
    );
    markup.item("-", &format!("{label}: {objects}"), &ids)
}
