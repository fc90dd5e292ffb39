//! How YAML from outside is read, and how much of it.

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy, Options};

/// Far above the largest real manifest, and low enough to fit in memory several times.
pub const MOST_NODES: usize = 2_000_000;
const MOST_LEVELS: usize = 64;
/// Low enough that an alias bomb fails at once.
pub const MOST_REPEATED_NODES: usize = 1_000_000;
const MOST_TEXT_MIB: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A `run` file or a catalog. A repeated key is an error, since the one that lost might have
    /// narrowed a selection.
    Own,
    /// Go's YAML libraries, which read these first, let the last duplicate win.
    Manifest,
    /// A kubeconfig or an exec plugin's answer, where `yes` is true.
    Credentials,
}

impl Dialect {
    pub fn options(self) -> Options {
        let mut options = serde_saphyr::options! {
            strict_booleans: self != Self::Credentials,
            legacy_octal_numbers: self != Self::Credentials,
            with_snippet: false,
            emit_comments: false,
            // The parser's other limits are raised until one of the stated ones comes first.
            budget: serde_saphyr::budget! {
                max_nodes: MOST_NODES,
                max_depth: MOST_LEVELS,
                max_total_scalar_bytes: MOST_TEXT_MIB << 20,
                max_recorded_anchor_bytes: MOST_TEXT_MIB << 20,
                max_recorded_anchor_events: MOST_REPEATED_NODES,
                max_events: 2 * MOST_NODES,
                max_aliases: MOST_NODES,
                max_anchors: MOST_NODES,
                max_documents: MOST_NODES,
                max_merge_keys: MOST_NODES,
                enforce_alias_anchor_ratio: false,
            },
        };
        options.alias_limits.max_total_replayed_events = MOST_REPEATED_NODES;
        if self == Self::Manifest {
            options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
            options.duplicate_keys = DuplicateKeyPolicy::LastWins;
        }
        options
    }
}

/// Each reads on from "it" or from the name of a document.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Excess {
    #[error("has more than the limit of {MOST_NODES} keys and values")]
    Nodes,
    #[error("is nested deeper than the limit of {MOST_LEVELS} levels")]
    Depth,
    #[error("repeats more than the limit of {MOST_REPEATED_NODES} keys and values through aliases")]
    Aliases,
    #[error("has more than the limit of {MOST_TEXT_MIB} MiB of text, with its aliases written out")]
    Text,
}

impl Excess {
    /// The limit that the parser stopped at, if it was one.
    pub fn of(error: &Error) -> Option<Self> {
        match error {
            Error::AliasError { error, .. } => Self::of(error),
            Error::AliasReplayLimitExceeded { .. } => Some(Self::Aliases),
            Error::AliasReplayStackDepthExceeded { .. } => Some(Self::Depth),
            Error::Budget { breach, .. } => match breach {
                BudgetBreach::SequenceUnbalanced => None,
                BudgetBreach::Depth { .. } => Some(Self::Depth),
                BudgetBreach::RecordedAnchorEvents { .. } => Some(Self::Aliases),
                BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
                    Some(Self::Text)
                }
                _ => Some(Self::Nodes),
            },
            // The scanner looks ahead, and so meets a run of brackets before the budget does.
            Error::ExternalMessage { msg, .. } if msg.contains("recursion limit") => {
                Some(Self::Depth)
            }
            _ => None,
        }
    }
}

/// For a file that holds no secret, since the parser's own messages may quote it.
pub fn explain(error: &Error) -> String {
    match Excess::of(error) {
        Some(excess) => format!("it {excess}"),
        None => super::words::excerpt(&error.to_string()),
    }
}
