//! Planning a create or an update, and what such a plan shows of the rest of the stack.

use std::sync::atomic::Ordering;

use teardown_plugin::{Diagnostic, Path, PlanRequest, Response, Value};
use teardown_support::words::printable;

use super::edits::Edits;
use super::removal::{Disposal, Question};
use super::{Anchor, Anchors, Flavor, Reply, binding, open, questions};
use crate::provider::command::Command;
use crate::provider::input::Input;
use crate::provider::private::Private;
use crate::provider::session::Session;
use crate::run::ProgressTarget;

/// What a plan shows of the cluster that a `teardown_cluster` is bound to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClusterChange {
    None,
    /// An update of the cluster, or a new node pool, looks the same.
    PossibleReplacement,
    LikelyReplacement,
}

impl Anchors {
    /// Every argument updates in place. The marker is always cleared, since it survives a failed
    /// delete and a replacement's delete gets these bytes.
    pub(super) fn plan_change(
        &self,
        flavor: Flavor,
        session: &Session,
        request: &PlanRequest,
    ) -> Reply {
        let (prior, mut planned) = (&request.prior, request.proposed.clone());
        let (mut diagnostics, mut requires_replace) = (Vec::new(), Vec::new());
        if !self.has_applied.load(Ordering::SeqCst) {
            let conflict = self.changes.note_plan(flavor, prior, &planned);
            diagnostics.extend(conflict.map(|it| session.stop(it)).transpose()?);
        }
        if prior.is_null() {
            planned.set("id", Value::UNKNOWN);
        }
        planned.set("cluster_uid", prior.get("cluster_uid").clone());
        if prior.get("cluster_uid").is_null() && flavor.may_need_cluster(&planned) {
            planned.set("cluster_uid", Value::UNKNOWN);
            match binding::check(flavor, session) {
                _ if session.command.is_destroy() => {}
                Ok(warning) => diagnostics.extend(warning),
                Err(refusal) => diagnostics.push(session.stop(refusal)?),
            }
        }
        // State that cannot be read is reported by its refresh, and by its destroy.
        let anchor = (!prior.is_null()).then(|| flavor.read(prior).ok());
        let mut is_forgotten = false;
        if let Some(anchor) = anchor.flatten().filter(|_| !session.options.skip) {
            if session.command.is_destroy() {
                check_edits(&anchor, session, prior, &planned)?;
            } else {
                is_forgotten = check_cluster(&anchor, session, &planned, &mut diagnostics)?;
            }
            // A replacement binds it to the new cluster. But `create_before_destroy` would lose
            // the mark, so one that tears down is left to the user's own trigger.
            if is_forgotten && !anchor.teardown_on_replace {
                planned.set("cluster_uid", Value::UNKNOWN);
                requires_replace.push(Path::new("cluster_uid"));
            }
        }
        let private = match open(&request.private) {
            // Terraform plans a replacement twice, and gives the second call the bytes of the first.
            Ok(private) => Private {
                is_forgotten: is_forgotten || (prior.is_null() && private.is_forgotten),
                is_skipped: session.options.skip,
                ..Private::unmarked(private.memory)
            }
            .encode(),
            // A destroy first makes an ordinary plan.
            Err(_) if session.options.skip => request.private.clone(),
            Err(errors) => return Err(errors),
        };
        Ok(Response {
            state: planned,
            private,
            requires_replace,
            diagnostics,
        })
    }
}

fn check_edits(
    anchor: &Anchor,
    session: &Session,
    stored: &Value,
    edited: &Value,
) -> Result<(), Vec<Diagnostic>> {
    let json = |value: &Value| value.to_known_json().0;
    let mut edits = Edits::between(&json(stored), &json(&unknown_as_stored(edited, stored)));
    if !anchor.is_armed() {
        edits.others.append(&mut edits.sparing);
    }
    let answer = anchor
        .resource()
        .answer(Question::Edited, &session.options.consents);
    if !edits.sparing.is_empty() && answer.is_none() {
        return Err(vec![questions::edited(anchor, &edits.sparing)]);
    }
    if !edits.others.is_empty() {
        let line = questions::edits_ignored(anchor, &edits.others);
        ProgressTarget::stderr().write(&printable(&line));
    }
    Ok(())
}

/// A stack that is half destroyed has many unknown values, and they are no edits.
fn unknown_as_stored(edited: &Value, stored: &Value) -> Value {
    match (edited, stored) {
        (Value::Unknown(_), _) => stored.clone(),
        (Value::Object(fields), _) => {
            let field =
                |(name, it): (&String, _)| (name.clone(), unknown_as_stored(it, stored.get(name)));
            Value::Object(fields.iter().map(field).collect())
        }
        (Value::List(items), _) => {
            let item = |(index, it): (usize, &Value)| match stored {
                Value::List(stored) if index < stored.len() => {
                    unknown_as_stored(it, &stored[index])
                }
                _ if it.is_unknown() => "(a new entry)".into(),
                _ => unknown_as_stored(it, &Value::Null),
            };
            Value::List(items.iter().enumerate().map(item).collect())
        }
        _ => edited.clone(),
    }
}

/// Whether the cluster may be replaced, and the user has agreed to leave the old one. It cannot be
/// cleaned in this apply: the provider is configured only once its replacement exists.
fn check_cluster(
    anchor: &Anchor,
    session: &Session,
    planned: &Value,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<bool, Vec<Diagnostic>> {
    // The command that a message offers must spare what this very plan spares.
    let edited = Input::of(planned)
        .is_known()
        .then(|| Flavor::Cluster.read(planned).ok());
    let edited = edited.flatten();
    let meant = edited.as_ref().unwrap_or(anchor);
    let answer = anchor
        .resource()
        .answer(Question::Removed, &session.options.consents);
    match cluster_change(anchor, session, planned) {
        ClusterChange::None => Ok(false),
        ClusterChange::LikelyReplacement if answer == Some(Disposal::Forget) => Ok(true),
        ClusterChange::LikelyReplacement if session.command != Command::Test => {
            Err(vec![questions::cluster_replaced(meant, session)])
        }
        change => {
            diagnostics.push(questions::cluster_may_be_replaced(meant, session));
            Ok(change == ClusterChange::LikelyReplacement)
        }
    }
}

fn cluster_change(anchor: &Anchor, session: &Session, planned: &Value) -> ClusterChange {
    if !anchor.is_armed()
        || !anchor.cleans_a_cluster()
        || planned.get("enabled").as_bool() == Some(false)
    {
        return ClusterChange::None;
    }
    let holds_is_unknown = planned.get("holds").contains_unknown();
    match (
        session.address_is_unknown,
        holds_is_unknown,
        anchor.teardown_on_replace,
    ) {
        (true, true, _) | (true, _, true) => ClusterChange::LikelyReplacement,
        (true, false, false) | (false, true, false) => ClusterChange::PossibleReplacement,
        (false, false, _) | (false, true, true) => ClusterChange::None,
    }
}
