//! The result of a check. `-o json` prints it as it is.

use serde::Serialize;

/// Many releases that race with many pools give far more text than was read.
pub const MAX_FINDINGS_MIB: usize = 128;

#[derive(Serialize)]
pub struct CheckReport {
    pub version: u32,
    pub input: InputKind,
    /// The blocks whose destroy takes nodes away.
    pub pools: Vec<String>,
    /// How many blocks of releases and Kubernetes resources were looked at.
    pub checked: usize,
    /// In the order in which their edits apply.
    pub findings: Vec<Flaw>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    State,
    Plan,
}

#[derive(Serialize)]
pub struct Flaw {
    pub kind: FindingKind,
    pub address: String,
    pub instances: Vec<String>,
    /// As `namespace/name`.
    pub releases: Vec<String>,
    /// What it is out of order with, or the source of its provider's token.
    pub related: Vec<String>,
    pub message: String,
    /// Why this may be no fault after all.
    pub doubt: Option<String>,
    pub edits: Vec<SourceEdit>,
    /// The address of an earlier finding whose edits cure this one too.
    pub cured_with: Option<String>,
    /// What to do, where lines to add are not the answer.
    pub advice: Option<String>,
    /// The one that nothing drains. Text names those of several findings in one sentence.
    #[serde(skip)]
    pub undrained: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Race,
    AfterPools,
    Unguarded,
    Misplaced,
    TooWide,
    CutOff,
    StaticToken,
}

#[derive(Serialize)]
pub struct SourceEdit {
    /// The module whose files change. Empty for the root module.
    pub module: String,
    /// The header of the block that takes the lines. `None` for the top level.
    pub block: Option<String>,
    /// The lines take the place of the block's `depends_on`.
    pub replaces: bool,
    pub lines: String,
    #[serde(skip)]
    pub adds: Addition,
}

/// What an edit adds, as far as the notes below it depend on that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addition {
    DependsOn,
    Variable,
    Guard,
    /// A `teardown_cluster`, or a guard with a recipe.
    ResourceThatDeletes,
    Recipe,
    Other,
}

impl CheckReport {
    pub fn skipped_races(&self) -> bool {
        self.pools.is_empty() && self.checked > 0
    }

    pub fn count_certain(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.doubt.is_none())
            .count()
    }
}

impl Flaw {
    /// The length of the parts that can grow faster than the input.
    pub fn bytes(&self) -> usize {
        let edits = self.edits.iter().flat_map(|it| [&it.lines, &it.module]);
        let texts = [&self.message]
            .into_iter()
            .chain(&self.cured_with)
            .chain(&self.advice);
        texts
            .chain(&self.related)
            .chain(edits)
            .map(String::len)
            .sum()
    }

    pub fn label(&self) -> String {
        let kind = match self.kind {
            FindingKind::Race => "race",
            FindingKind::AfterPools => "too late",
            FindingKind::Unguarded => "no guard",
            FindingKind::Misplaced => "misplaced",
            FindingKind::TooWide => "too wide",
            FindingKind::CutOff => "cut off",
            FindingKind::StaticToken => "static token",
        };
        format!("{}{kind}", if self.doubt.is_some() { "maybe " } else { "" })
    }
}
