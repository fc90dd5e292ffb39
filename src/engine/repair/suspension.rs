//! Switches one webhook off, and on again.

use std::fmt;
use std::sync::Arc;
use std::sync::Mutex;

use futures::future::join_all;
use jiff::Timestamp;
use teardown_support::lock::locked;

use crate::api::Builtin;
use crate::cluster::{ApiError, Detail, Query, Writer};
use crate::engine::context::Context;
use crate::engine::holder;
use crate::engine::write;
use crate::model::Fetched;
use crate::model::Identity;
use crate::rules::lease::{self, Ledger};

#[derive(Clone, Debug, PartialEq)]
pub struct Suspension {
    /// A webhook configuration, or a CRD.
    pub object: Arc<Identity>,
    pub name: String,
}

impl fmt::Display for Suspension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the webhook {} of {}", self.name, self.object)
    }
}

impl Suspension {
    pub async fn hold(&self, writer: Writer<'_>, holder: &str) -> Result<(), ApiError> {
        edit(writer, &self.object, |ledger| {
            ledger.hold(&self.name, holder, Timestamp::now())
        })
        .await
        .map(drop)
    }

    pub async fn renew(&self, writer: Writer<'_>, holder: &str) -> Result<(), ApiError> {
        edit(writer, &self.object, |ledger| {
            ledger.renew(&self.name, holder, Timestamp::now())
        })
        .await
        .map(drop)
    }

    pub async fn release(&self, writer: Writer<'_>, own: &str) -> Result<(), ApiError> {
        let is_done = |name: &str, holder: &str| {
            (name == self.name && holder == own) || holder::has_crashed(holder)
        };
        edit(writer, &self.object, |ledger| {
            ledger.release(is_done, Timestamp::now())
        })
        .await
        .map(drop)
    }
}

/// Restores what an earlier run switched off and did not live to switch on again.
pub async fn restore_leftovers(cx: Context<'_>) {
    let restore_all = |builtin: Builtin| async move {
        let query = Query {
            may_be_stale: true,
            ..Query::new(builtin.kind(), None, Detail::Metadata).labelled(lease::LABEL)
        };
        // Whoever may not list these has not repaired any either.
        for id in cx
            .writer
            .list_all(&query)
            .await
            .into_iter()
            .flatten()
            .map(|found| found.object().id)
        {
            let release = |ledger: &mut Ledger| {
                ledger.release(|_, holder| holder::has_crashed(holder), Timestamp::now())
            };
            match edit(cx.writer, &id, release).await {
                Ok(names) => names.into_iter().flatten().for_each(|name| {
                    cx.warn(format!("restored the webhook {name} of {id}, which an earlier teardown left switched off"));
                }),
                Err(error) => cx.warn(format!("{id} has a webhook that an earlier teardown left switched off: {error}")),
            }
        }
    };
    let kinds = [
        Builtin::ValidatingWebhookConfiguration,
        Builtin::MutatingWebhookConfiguration,
        Builtin::CustomResourceDefinition,
    ];
    join_all(kinds.map(restore_all)).await;
}

/// `None` if the object is gone.
async fn edit<T>(
    writer: Writer<'_>,
    id: &Identity,
    change: impl Fn(&mut Ledger) -> T,
) -> Result<Option<T>, ApiError> {
    let output = Mutex::new(None);
    let patch = |current: &Fetched| {
        let mut ledger = Ledger::of(current);
        *locked(&output) = Some(change(&mut ledger));
        ledger.patch()
    };
    write::edit(writer, id, patch).await?;
    Ok(locked(&output).take())
}
