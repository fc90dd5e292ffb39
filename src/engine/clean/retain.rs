//! Retains the kept volumes when the clean-up itself has failed, and the destroy goes on.

use crate::api::Builtin;
use crate::cluster::{Detail, Query};
use crate::config::{ActionName, Cleaning, Data, OnFailure};
use crate::engine::context::{Context, StepFailure, end, persist};
use crate::engine::step;
use crate::observe::Unlisted;
use crate::rules::clean::{Derived, patches};
use crate::rules::{Facts, StepError};

/// It reads nothing but the volumes. It never goes on after a failure.
pub async fn all(cx: Context<'_>, cleaning: &Cleaning) -> Result<(), Box<StepFailure>> {
    if cleaning.data != Data::Keep {
        return Ok(());
    }
    let name = "retain the kept volumes";
    cx.start_step(name, ActionName::Patch);
    let query = Query::new(Builtin::PersistentVolume.kind(), None, Detail::Whole);
    let list = || async {
        let pick = |it| patches::is_to_be_retained(cleaning, &it).then(|| it.object().id);
        let listed = cx.writer.list(&query, pick).await;
        listed.map_err(|cause| {
            Unlisted {
                query: query.clone(),
                cause,
            }
            .into()
        })
    };
    let work = async {
        let retains = cx
            .bounded(persist(cx.patience(cleaning.policy.timeout), list))
            .await??
            .items;
        let steps = Derived {
            retains,
            ..Derived::default()
        }
        .patch_steps(&cleaning.policy);
        for it in steps.map_err(StepError::CannotPause)? {
            Box::pin(step::run(cx, &it.into(), &Facts::default()))
                .await
                .1?;
        }
        Ok(())
    };
    end(cx, name, work.await, OnFailure::Fail)
}
