//! Tells a whole destroy from the removal of a `teardown_cluster`'s block.

use super::Anchor;
use super::refreshes::Refreshed;
use crate::plugin::Diagnostic;
use crate::provider::input::{error, warning};
use crate::run::Consents;

/// What the planned delete of a `teardown_cluster` is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Clean,
    Forget,
    Unknown,
}

impl Removal {
    /// `destroy` refreshes in one provider process and plans in the next. An ordinary plan does both in one.
    pub fn of(refreshed: Refreshed, id: &str, consents: &Consents) -> Self {
        let names_it = |ids: &[String]| ids.iter().any(|it| it == id);
        match (
            refreshed,
            names_it(&consents.clean),
            names_it(&consents.forget),
        ) {
            (Refreshed::EarlierInThisRun, ..) | (Refreshed::NotInThisRun, true, false) => {
                Self::Clean
            }
            (Refreshed::ByThisProcess, ..) | (Refreshed::NotInThisRun, false, true) => Self::Forget,
            (Refreshed::NotInThisRun, ..) => Self::Unknown,
        }
    }
}

pub fn unknown(anchor: &Anchor) -> Diagnostic {
    let id = &anchor.id;
    let detail = format!(
        "Nothing shows that this is a whole destroy. That happens with -refresh=false, with -target or -exclude on something that it depends on, and where the provider cannot keep a private note of the refresh. Repeat the command with one of these:\n\n  TEARDOWN_CLEAN={id}   to clean the cluster\n  TEARDOWN_FORGET={id}  to drop the resource and delete nothing"
    );
    error(
        &format!("Cannot tell whether the {} should run", anchor.subject()),
        &detail,
    )
}

pub fn forgotten(anchor: &Anchor) -> Diagnostic {
    warning(
        &format!(
            "The {} is only forgotten, and deletes nothing",
            anchor.subject()
        ),
        "This is not a whole destroy. Until an apply creates a teardown_cluster again, the stack has no protection: its destroy would clean nothing.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_counts_only_where_the_calls_do_not_tell() {
        use Refreshed::*;
        let cases = [
            (EarlierInThisRun, "", "", Removal::Clean),
            (EarlierInThisRun, "", "id", Removal::Clean),
            (ByThisProcess, "", "", Removal::Forget),
            (ByThisProcess, "id", "", Removal::Forget),
            (NotInThisRun, "", "", Removal::Unknown),
            (NotInThisRun, "true", "", Removal::Unknown),
            (NotInThisRun, "id", "id", Removal::Unknown),
            (NotInThisRun, "id", "other", Removal::Clean),
            (NotInThisRun, "other", "id", Removal::Forget),
        ];
        for (refreshed, clean, forget, expected) in cases {
            let consents = Consents {
                clean: vec![clean.into()],
                forget: vec![forget.into()],
            };
            assert_eq!(
                Removal::of(refreshed, "id", &consents),
                expected,
                "{refreshed:?} {clean} {forget}"
            );
        }
    }
}
