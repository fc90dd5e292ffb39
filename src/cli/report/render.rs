//! The receipt in words. All that came from a report passes through [`Markup::literal`].

use std::collections::BTreeSet;

use teardown_support::words::{count, excerpt, first_few, is_unprintable, join};

use crate::cli::style::{BAD, CODE, GOOD, STRONG, WARN, paint};
use crate::render::changes::by_change;
use crate::report::receipt::{ClusterReceipt, Receipt, StoredOutcome, Thing, UnfinishedSubject};

const OBJECTS_SHOWN: usize = 10;

#[derive(Clone, Copy)]
pub(in crate::cli) enum Markup {
    Text,
    Markdown,
}

impl Markup {
    /// In Markdown, only a code span keeps text from turning into a link, a mention or HTML.
    pub fn literal(self, text: impl ToString) -> String {
        let spell_out = |it: char| match is_unprintable(it) {
            true => it.escape_default().to_string(),
            false => it.to_string(),
        };
        let text: String = text.to_string().chars().map(spell_out).collect();
        match self {
            Self::Text => text,
            Self::Markdown => {
                let longest = text.split(|it| it != '`').map(str::len).max();
                let fence = "`".repeat(longest.unwrap_or_default() + 1);
                let pad = if fence.len() > 1 || text.is_empty() {
                    " "
                } else {
                    ""
                };
                format!("{fence}{pad}{text}{pad}{fence}")
            }
        }
    }

    pub fn heading(self, text: &str) -> String {
        match self {
            Self::Text => format!("\n{}\n", paint(STRONG, text)),
            Self::Markdown => format!("\n### {text}\n"),
        }
    }

    fn command(self, command: &str) -> String {
        match self {
            Self::Text => paint(CODE, command),
            Self::Markdown => self.literal(command),
        }
    }

    /// No line begins with outside text, which a CI runner could take for a command of its own.
    pub fn item(self, marker: &str, head: &str, details: &[String]) -> String {
        let bullet = match self {
            Self::Text => "",
            Self::Markdown => "- ",
        };
        let indent = " ".repeat(marker.len() + 1);
        let details = details.iter().map(|it| format!("{indent}{bullet}{it}\n"));
        format!("\n{marker} {head}\n{}", String::from_iter(details))
    }
}

pub(super) fn receipt(receipt: &Receipt, markup: Markup) -> String {
    let mut body = String::new();
    if !receipt.unreadable.is_empty() {
        body += &markup.heading("Files that cannot be read");
    }
    for it in &receipt.unreadable {
        let (file, error) = (markup.literal(&it.file), markup.literal(excerpt(&it.error)));
        body += &markup.item("-", &format!("{file}: {error}"), &[]);
    }
    body.extend(receipt.clusters.iter().map(|it| cluster(it, markup)));
    let (style, word, summary) = verdict(receipt);
    match markup {
        Markup::Text => {
            let text = format!("{body}\n{} {summary}\n", paint(style, word));
            text.trim_start().to_owned()
        }
        Markup::Markdown => format!("## Teardown receipt\n\n**{word}** {summary}\n{body}"),
    }
}

fn verdict(receipt: &Receipt) -> (anstyle::Style, &'static str, String) {
    if receipt.reports == 0 {
        let why = "no report was read, so it is unknown what is left.";
        return (BAD, "Incomplete:", why.into());
    }
    let total = |of: fn(&ClusterReceipt) -> usize| receipt.clusters.iter().map(of).sum::<usize>();
    let gaps = [
        (
            total(|it| it.unfinished.len()),
            "teardown",
            "did not finish",
        ),
        (receipt.unreadable.len(), "file", "cannot be read"),
    ];
    let gaps = gaps.iter().filter(|it| it.0 > 0);
    let gaps = join(
        gaps.map(|it| format!("{} {}", count(it.0, it.1), it.2)),
        " and ",
    );
    let listed = total(|it| it.may_bill.len());
    let kept = total(|it| (it.may_bill.iter().filter(|it| it.is_kept_on_purpose())).count());
    let things = count(listed, "thing");
    let (style, word, said) = match (receipt.clean, gaps.is_empty()) {
        (true, _) => (
            GOOD,
            "Clean:",
            "the reports name nothing that may still bill".into(),
        ),
        (false, true) if kept == listed => (
            GOOD,
            "Done:",
            format!("only {things} kept on purpose may still bill"),
        ),
        (false, true) if kept > 0 => (
            WARN,
            "Not clean:",
            format!("{things} may still bill, {kept} of them kept on purpose"),
        ),
        (false, true) => (WARN, "Not clean:", format!("{things} may still bill")),
        (false, false) => (
            BAD,
            "Incomplete:",
            format!("{gaps}, so more may bill than the {things} listed"),
        ),
    };
    let cleaned_up = match total(|it| it.cleaned_up) {
        0 => String::new(),
        some => format!(" Later attempts cleaned up {}.", count(some, "thing")),
    };
    let read = count(receipt.reports, "report");
    (style, word, format!("{said}. Read {read}.{cleaned_up}"))
}

fn cluster(cluster: &ClusterReceipt, markup: Markup) -> String {
    let things = cluster.may_bill.iter().enumerate();
    let notes = (cluster.warnings.iter())
        .map(|it| markup.item("-", &format!("Note: {}", markup.literal(excerpt(it))), &[]));
    let body: String = things
        .map(|(index, it)| thing(index + 1, it, markup))
        .chain(cluster.unfinished.iter().map(|it| unfinished(it, markup)))
        .chain(notes)
        .chain(
            cluster
                .hints
                .iter()
                .map(|it| markup.item("-", &format!("Note: {it}"), &[])),
        )
        .collect();
    match &cluster.cluster_uid {
        _ if body.is_empty() => body,
        Some(uid) => markup.heading(&format!("Cluster {}", markup.literal(uid))) + &body,
        None => markup.heading("No cluster was reached") + &body,
    }
}

fn thing(number: usize, thing: &Thing, markup: Markup) -> String {
    let mut details = Vec::new();
    for it in &thing.findings {
        let why = format!("{}: {}", it.reason.replace('_', " "), excerpt(&it.why));
        details.push(format!("why: {}", markup.literal(why)));
    }
    let subjects = thing.findings.iter().map(|it| markup.literal(&it.subject));
    details.push(format!(
        "from: {}",
        join(BTreeSet::from_iter(subjects), ", ")
    ));
    for it in &thing.cloud_ids {
        let label = match it.r#type.as_str() {
            "volume_name" => "its volume",
            _ => "in the cloud",
        };
        details.push(format!("{label}: {}", markup.literal(&it.id)));
        details.extend((it.commands.iter()).map(|it| format!("check: {}", markup.command(it))));
        details.extend(it.note.map(|it| format!("note: {it}")));
    }
    let objects = thing.objects.iter().map(|it| markup.literal(it));
    markup.item(
        &format!("{number}."),
        &first_few(objects, OBJECTS_SHOWN),
        &details,
    )
}

fn unfinished(attempt: &UnfinishedSubject, markup: Markup) -> String {
    let ending = match attempt.outcome {
        StoredOutcome::Failed => "failed",
        StoredOutcome::Interrupted => "was interrupted",
        StoredOutcome::Skipped => "was skipped",
        StoredOutcome::Continued => "went on past a step that failed",
        StoredOutcome::Done | StoredOutcome::Unknown => {
            "ended in a way that this release does not know"
        }
    };
    let why = (attempt.error.iter()).map(|it| format!("why: {}", markup.literal(excerpt(it))));
    let changed = by_change(
        attempt
            .changed
            .iter()
            .map(|it| (it.change, markup.literal(&it.object))),
    );
    let undo = changed.first().map(|_| {
        format!(
            "to undo that: {}",
            markup.command("terraform-provider-teardown resume")
        )
    });
    let file = format!("report: {}", markup.literal(&attempt.file));
    let details = Vec::from_iter(why.chain(changed).chain(undo).chain([file]));
    let subject = markup.literal(&attempt.subject);
    markup.item(
        "-",
        &format!("The last attempt of {subject} {ending}"),
        &details,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_gets_out_of_a_code_span() {
        for (text, expected) in [
            ("[a](b) <img> @c", "`[a](b) <img> @c`"),
            ("`a``b", "``` `a``b ```"),
            ("a\n# b\u{200f}\u{9b}", r"`a\n# b\u{200f}\u{9b}`"),
            ("", "`  `"),
        ] {
            assert_eq!(Markup::Markdown.literal(text), expected);
        }
    }
}
