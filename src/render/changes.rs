//! Says what is still paused or changed.

use std::collections::BTreeMap;
use std::fmt;

use teardown_support::words::{first_few, printable};

use crate::model::Change;
use crate::report::Changed;

const RESUME: &str =
    "If the cluster is to stay, `terraform-provider-teardown resume` undoes these changes:";

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Paused => "paused",
            Self::Spared => "left out of its cascade",
            Self::Retained => "set to Retain",
            Self::Disarmed => "disarmed",
            Self::NotAggregated => "without its aggregationRule",
            Self::WebhookOff => "with a webhook switched off",
            Self::Other => "changed",
        })
    }
}

/// A line for each sort of change.
pub fn by_change<T: fmt::Display>(all: impl IntoIterator<Item = (Change, T)>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    all.into_iter()
        .for_each(|(change, it)| groups.entry(change).or_default().push(it));
    let line = |(change, objects)| printable(&format!("still {change}: {}", first_few(objects, 5)));
    groups.into_iter().map(line).collect()
}

/// A paragraph that follows other text, or nothing.
pub fn paragraph(all: &[Changed]) -> Vec<String> {
    let lines = by_change(all.iter().map(|it| (it.change, &it.object))).into_iter();
    let heading = all.first().map(|_| [String::new(), RESUME.into()]);
    heading
        .into_iter()
        .flatten()
        .chain(lines.map(|it| format!("  {it}")))
        .collect()
}
