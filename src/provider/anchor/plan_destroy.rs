//! Planning a delete: whether it tears down, and the warning of what would go.

use std::sync::atomic::Ordering;

use teardown_plugin::{Diagnostic, PlanRequest, Response};
use teardown_support::lock::locked;

use super::changes::PlannedChange;
use super::look::{Unseen, preview};
use super::removal::{Disposal, Question};
use super::{Anchor, Anchors, Flavor, Reply, forget, messages, questions, stored};
use crate::engine::Preview;
use crate::provider::command::Command;
use crate::provider::private::Private;
use crate::provider::session::{NoCluster, Session};
use crate::run::OnUnreachable;

fn planned(private: &Private, diagnostics: Vec<Diagnostic>) -> Reply {
    Ok(Response {
        private: private.encode(),
        diagnostics,
        ..Response::default()
    })
}

impl Anchors {
    /// The decision goes into the private bytes, and so travels with a saved plan.
    pub(super) async fn plan_destroy(
        &self,
        flavor: Flavor,
        session: &Session,
        request: &PlanRequest,
    ) -> Reply {
        let Some((anchor, stored)) = stored(flavor, session, &request.prior, &request.private)?
        else {
            return Ok(Response {
                private: request.private.clone(),
                ..Response::default()
            });
        };
        let mut anchor = anchor.overridden(session);
        anchor.plan.also_delete(&session.options.also_delete);
        let (anchor, command) = (&anchor, session.command);
        let block_is_gone = self.block_is_gone(anchor, session, &stored);
        let mut private = Private::marked(stored.memory);
        // While it applies, Terraform plans only the old half of a `create_before_destroy`.
        let is_applying =
            command == Command::ApplySavedPlan || self.has_applied.load(Ordering::SeqCst);
        if is_applying || command == Command::RefreshOnly {
            let answer = anchor
                .resource()
                .answer(Question::Removed, &session.options.consents);
            private.destroy_planned_by = None;
            private.is_forgotten = anchor.teardown_on_replace && answer == Some(Disposal::Forget);
            return planned(&private, Vec::new());
        }
        if !anchor.is_armed() {
            return planned(&private, Vec::new());
        }
        if session.options.skip {
            private.is_skipped = true;
            return planned(
                &private,
                vec![messages::would_skip(anchor, &NoCluster::Skipped)],
            );
        }
        let seen = preview(anchor, session, &request.cancel, &mut private.memory).await;
        let resource = anchor.resource();
        let removal = resource.removal(command, block_is_gone);
        // An answer to a question says nothing of a loss that the user may not have seen.
        let consents = &session.options.consents;
        let accepts_loss = consents.accepts_loss(&anchor.id)
            || (consents.cleans(&anchor.id) && !matches!(removal, Disposal::Ask(_)));
        let mut removal = resource.answered(removal, command, consents);
        if let Disposal::Ask(question) = removal {
            if let Err(Unseen::NoCluster(cause)) = &seen
                && cause.is_unreachable()
                && session.options.on_unreachable == OnUnreachable::Skip
            {
                private.is_skipped = true;
                return planned(&private, vec![messages::would_skip(anchor, cause)]);
            }
            let unasked = resource.if_harmless(question);
            removal = unasked
                .filter(|_| is_harmless(anchor, &seen))
                .unwrap_or(removal);
        }
        // By the time that the provider is configured, the old cluster would be gone.
        if let (Disposal::TearDown, Command::Ordinary, Err(cause)) =
            (removal, command, session.cluster())
            && anchor.cleans_a_cluster()
        {
            removal = resource
                .answer(Question::Removed, &session.options.consents)
                .unwrap_or(removal);
            if removal != Disposal::Forget {
                return Err(vec![questions::out_of_reach(anchor, session, &cause)]);
            }
        }
        if removal == Disposal::Forget {
            let private = Private {
                is_forgotten: true,
                ..Private::unmarked(private.memory)
            };
            return planned(&private, would_forget(anchor, session, seen).await);
        }
        let conflict = self
            .changes
            .note(flavor, &request.prior, PlannedChange::Destroy);
        let mut diagnostics = Vec::from_iter(conflict.map(|it| session.stop(it)).transpose()?);
        if let Disposal::Ask(question) = removal {
            return Err(vec![ask(anchor, session, question, &seen)]);
        }
        diagnostics.extend(would_tear_down(anchor, session, &seen, accepts_loss)?);
        let added = session
            .options
            .also_delete
            .iter()
            .filter(|_| anchor.cleans_a_cluster());
        private.refuses_loss =
            anchor.cleans_a_cluster() && command != Command::Test && !accepts_loss;
        private.also_delete = added.map(ToString::to_string).collect();
        planned(&private, diagnostics)
    }

    /// A destroy first makes an ordinary plan, in a process of its own. That refreshes every
    /// resource, and deletes those that have no block. Terraform leaves out of it only what a
    /// `removed` block forgets.
    fn block_is_gone(&self, anchor: &Anchor, session: &Session, stored: &Private) -> bool {
        let whole = Command::Destroy {
            is_targeted: false,
            refreshes: true,
        };
        locked(&self.refreshed).contains(&anchor.id)
            || (session.command == whole && stored.refreshed_by != session.cli_process)
    }
}

fn is_harmless(anchor: &Anchor, seen: &Result<Preview, Unseen>) -> bool {
    match (anchor.cleans_a_cluster(), seen) {
        (true, seen) => seen.as_ref().is_ok_and(Preview::has_nothing_to_do),
        (false, Ok(preview)) => !preview.has_destructive_step(),
        (false, Err(_)) => !anchor.may_delete(),
    }
}

fn ask(
    anchor: &Anchor,
    session: &Session,
    question: Question,
    seen: &Result<Preview, Unseen>,
) -> Diagnostic {
    match seen {
        Ok(preview) => {
            let steps = messages::steps(anchor, session, preview);
            questions::ask(
                anchor,
                question,
                &format!("Its teardown would do this.\n\n{steps}"),
            )
        }
        // A guard or an anchor has no command to stand in for it, and the apply may know the address.
        Err(Unseen::NoCluster(cause))
            if anchor.cleans_a_cluster() || !matches!(cause, NoCluster::Unknown) =>
        {
            questions::out_of_reach(anchor, session, cause)
        }
        Err(cause) => {
            let findings = format!("What it would delete cannot be shown: {cause}.");
            questions::ask(anchor, question, &findings)
        }
    }
}

async fn would_forget(
    anchor: &Anchor,
    session: &Session,
    seen: Result<Preview, Unseen>,
) -> Vec<Diagnostic> {
    let forgotten = messages::forgotten(anchor, seen.as_ref().err());
    let left = match seen {
        Ok(preview) => forget::left_behind(session, preview).await,
        Err(_) => Vec::new(),
    };
    [forgotten]
        .into_iter()
        .chain(messages::would_leave(anchor, &left))
        .collect()
}

fn would_tear_down(
    anchor: &Anchor,
    session: &Session,
    seen: &Result<Preview, Unseen>,
    accepts_loss: bool,
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    if let Some(why) = messages::idle_keeps(anchor) {
        return Ok(vec![messages::would_fail(anchor, &why)]);
    }
    let preview = match seen {
        Ok(preview) => preview,
        Err(cause) => return Ok(vec![messages::no_preview(anchor, cause)]),
    };
    if let Some(cause) = preview.misspelled_namespace() {
        return Err(vec![messages::misspelled_namespace(anchor, cause)]);
    }
    if let Some((cleaning, preview)) = anchor.plan.cleaning.as_ref().zip(preview.cleaning.as_ref())
    {
        let has_consent = match preview.forecast.first_loss() {
            Some(_) => accepts_loss,
            None => session.options.consents.cleans(&anchor.id),
        };
        let stops = preview
            .forecast
            .stops(cleaning.policy.on_failure, has_consent);
        // A test's state is lost when it fails, and the preview warns of the same.
        if stops && session.command != Command::Test {
            return Err(vec![questions::hazards(anchor, &preview.forecast)]);
        }
    }
    let left = messages::would_leave(anchor, &preview.left_behind);
    Ok(messages::preview(anchor, session, preview)
        .into_iter()
        .chain(left)
        .collect())
}
