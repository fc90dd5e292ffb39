//! What the planned delete of a resource is to do, given the command and the user's answers.

use crate::provider::command::Command;
use crate::run::Consents;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposal {
    TearDown,
    Forget,
    Ask(Question),
}

/// Why a plan cannot tell what the user wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Targeted,
    NoRefresh,
    /// An ordinary plan removes the resource.
    Removed,
    /// A destroy finds no block for it, so its removal was never applied.
    BlockGone,
    /// A destroy finds an edit that would spare more, and was never applied.
    Edited,
    UnknownCommand,
}

/// A resource that a plan would delete.
#[derive(Clone, Copy)]
pub struct DeletedResource<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub cleans_a_cluster: bool,
    pub teardown_on_removal: Option<bool>,
}

impl DeletedResource<'_> {
    /// What the command alone means. `block_is_gone` counts only for a destroy.
    pub fn removal(&self, command: Command, block_is_gone: bool) -> Disposal {
        use Disposal::{Ask, Forget, TearDown};
        match (command, self.teardown_on_removal) {
            (
                Command::Destroy {
                    is_targeted: true, ..
                },
                _,
            ) if self.cleans_a_cluster => Ask(Question::Targeted),
            (
                Command::Destroy {
                    refreshes: false, ..
                },
                _,
            ) if self.cleans_a_cluster => Ask(Question::NoRefresh),
            (Command::Test, _) | (_, Some(true)) => TearDown,
            (Command::Destroy { .. }, _) if block_is_gone => Ask(Question::BlockGone),
            (Command::Destroy { .. }, _) => TearDown,
            (Command::Ordinary, Some(false)) => Forget,
            (Command::Ordinary, None) => Ask(Question::Removed),
            _ => Ask(Question::UnknownCommand),
        }
    }

    /// Applies `TEARDOWN_CLEAN` and `TEARDOWN_FORGET`.
    pub fn answered(&self, removal: Disposal, command: Command, consents: &Consents) -> Disposal {
        match removal {
            Disposal::Ask(question) => self.answer(question, consents).unwrap_or(removal),
            // A destroy asks about edits in its first plan, and another process makes the second.
            Disposal::TearDown if command.is_destroy() => {
                self.answer(Question::Edited, consents).unwrap_or(removal)
            }
            Disposal::TearDown | Disposal::Forget => removal,
        }
    }

    /// A `name` outlives its resource and may stay set in a pipeline. So it never permits a
    /// teardown, and never keeps a whole destroy from one.
    pub fn answer(&self, question: Question, consents: &Consents) -> Option<Disposal> {
        let has = |entries: &[String], wanted: &str| entries.iter().any(|it| it == wanted);
        let takes_a_name = !matches!(question, Question::BlockGone | Question::Edited);
        let is_named = takes_a_name && self.name.is_some_and(|it| has(&consents.forget, it));
        match (consents.cleans(self.id), has(&consents.forget, self.id)) {
            (true, true) => None,
            (true, false) => Some(Disposal::TearDown),
            (false, true) => Some(Disposal::Forget),
            (false, false) => is_named.then_some(Disposal::Forget),
        }
    }

    /// What to do without asking, once the teardown is seen to be harmless. For a `teardown_cluster`
    /// that means nothing to clean; for the others, no data and nothing outside the cluster.
    pub fn if_harmless(&self, question: Question) -> Option<Disposal> {
        match (question, self.cleans_a_cluster, self.teardown_on_removal) {
            (Question::Removed, true, _) => Some(Disposal::Forget),
            (_, false, None) => Some(Disposal::TearDown),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Disposal::*;
    use super::Question::*;
    use super::*;

    const fn destroy(is_targeted: bool, refreshes: bool) -> Command {
        Command::Destroy {
            is_targeted,
            refreshes,
        }
    }

    const WHOLE: Command = destroy(false, true);
    const CLUSTER: DeletedResource = DeletedResource {
        id: "id",
        name: Some("main"),
        cleans_a_cluster: true,
        teardown_on_removal: None,
    };

    #[test]
    #[rustfmt::skip]
    fn each_command_with_teardown_on_removal_unset_true_and_false() {
        for (cleans_a_cluster, command, block_is_gone, expected) in [
            (true, WHOLE, false, [TearDown; 3]),
            (true, WHOLE, true, [Ask(BlockGone), TearDown, Ask(BlockGone)]),
            (true, Command::Test, true, [TearDown; 3]),
            (true, destroy(true, true), false, [Ask(Targeted); 3]),
            (true, destroy(false, false), false, [Ask(NoRefresh); 3]),
            (true, Command::Ordinary, true, [Ask(Removed), TearDown, Forget]),
            (true, Command::Unknown, false, [Ask(UnknownCommand), TearDown, Ask(UnknownCommand)]),
            (false, destroy(true, false), false, [TearDown; 3]),
            (false, WHOLE, true, [Ask(BlockGone), TearDown, Ask(BlockGone)]),
            (false, Command::Ordinary, true, [Ask(Removed), TearDown, Forget]),
        ] {
            let found = [None, Some(true), Some(false)].map(|teardown_on_removal| {
                DeletedResource { cleans_a_cluster, teardown_on_removal, ..CLUSTER }.removal(command, block_is_gone)
            });
            assert_eq!(found, expected, "{cleans_a_cluster} {command:?} {block_is_gone}");
        }
    }

    #[test]
    fn only_the_id_permits_a_teardown_and_only_the_id_changes_a_whole_destroy() {
        let ordinary = Command::Ordinary;
        for (removal, command, clean, forget, expected) in [
            (Ask(Removed), ordinary, "id", "other", TearDown),
            (Ask(Removed), ordinary, "other", "id", Forget),
            (Ask(Removed), ordinary, "", "main", Forget),
            (Ask(Removed), ordinary, "id", "main", TearDown),
            (Ask(Removed), ordinary, "main", "", Ask(Removed)),
            (Ask(Removed), ordinary, "true", "true", Ask(Removed)),
            (Ask(Removed), ordinary, "id", "id", Ask(Removed)),
            (Forget, ordinary, "id", "", Forget),
            (TearDown, ordinary, "", "id", TearDown),
            (TearDown, WHOLE, "", "id", Forget),
            (TearDown, WHOLE, "", "main", TearDown),
            (Ask(BlockGone), WHOLE, "", "main", Ask(BlockGone)),
        ] {
            let consents = Consents {
                clean: vec![clean.into()],
                forget: vec![forget.into()],
            };
            let found = CLUSTER.answered(removal, command, &consents);
            assert_eq!(found, expected, "{removal:?} {clean} {forget}");
        }
    }
}
