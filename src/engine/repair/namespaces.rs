//! Namespaces that are empty and still do not go.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use teardown_support::words::join;

use super::Repairs;
use crate::api::Builtin;
use crate::cluster::{ApiError, Detail, Query};
use crate::config::Repair;
use crate::engine::event::Event;
use crate::engine::write;
use crate::report::Repaired;
use crate::rules::gate::Write;
use crate::rules::progress::Tracker;

impl Repairs<'_> {
    pub(super) async fn finalize_empty_namespaces(
        &self,
        tracker: &Tracker,
    ) -> Result<bool, ApiError> {
        let writer = self.cx.writer;
        let awaited: Vec<_> = tracker
            .terminating(Builtin::Namespace)
            .filter(|it| tracker.gate.refusal_to_remove(it).is_none())
            .collect();
        let mut repaired = false;
        for awaited in awaited {
            let served = writer.served(Duration::ZERO).await?;
            // Events hold nothing and expire by themselves. A kind that fails to list is an error.
            let kinds = served
                .kinds
                .iter()
                .filter(|kind| kind.stored && kind.namespaced && !kind.is_event());
            let queries: Vec<_> = kinds
                .map(|kind| Query::new(kind, Some(&awaited.id.name), Detail::Metadata))
                .collect();
            let count = |query: Query| async move {
                writer
                    .list(&query, |_| Some(()))
                    .await
                    .map(|it| it.items.len())
            };
            let counts: Vec<_> = stream::iter(queries)
                .map(count)
                .buffer_unordered(writer.concurrency())
                .try_collect()
                .await?;
            let Some(namespace) = writer.refresh(&awaited.id, Detail::Whole).await? else {
                continue;
            };
            if counts.iter().any(|count| *count > 0)
                || !namespace
                    .items("/spec/finalizers")
                    .iter()
                    .any(|it| it == "kubernetes")
            {
                continue;
            }
            let Ok(permit) = (tracker.gate).permit(
                &namespace.object(),
                Write::FinalizeNamespace(Box::new(namespace)),
            ) else {
                continue;
            };
            let mut detail = "the timeout had passed and every kind that can be listed was empty, so it was finalized".to_owned();
            if !served.unavailable.is_empty() {
                detail += &format!(
                    "; objects of {} could not be listed and may be stranded",
                    join(&served.unavailable, ", ")
                );
            }
            let repaired_event = Event::Repaired(Repaired {
                repair: Repair::Namespaces,
                object: awaited.id.clone(),
                detail,
            });
            self.cx
                .store_ahead(awaited.uid(), std::slice::from_ref(&repaired_event))
                .await?;
            let outcome = write::send(writer, permit).await;
            self.cx.settle(awaited.uid());
            if write::may_have_happened(&outcome) {
                self.cx.emit(repaired_event);
            }
            outcome?;
            repaired = true;
        }
        Ok(repaired)
    }
}
