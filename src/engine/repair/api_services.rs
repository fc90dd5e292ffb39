//! APIServices whose backend is gone. One of them stops every namespace from being deleted.

use super::Repairs;
use crate::api::Builtin;
use crate::cluster::{ApiError, Detail};
use crate::config::{Propagation, Repair};
use crate::engine::survey::Surveyor;
use crate::engine::write;
use crate::model::Object;
use crate::observe::api_services::{Unavailable, unavailable_api_services};
use crate::rules::gate::Write;
use crate::rules::progress::Tracker;
use crate::rules::select::History;
use crate::rules::{Facts, PreparedStep};

impl Repairs<'_> {
    pub(super) async fn remove_stale_api_services(
        &self,
        tracker: &Tracker,
    ) -> Result<bool, ApiError> {
        /// A stale APIService blocks all namespaces alike, so a few are enough to ask.
        const SAMPLE: usize = 3;
        let writer = self.cx.writer;
        let awaited: Vec<_> = tracker
            .terminating(Builtin::Namespace)
            .take(SAMPLE)
            .collect();
        let mut repaired = false;
        for awaited in awaited {
            let Some(namespace) = writer.refresh(&awaited.id, Detail::Whole).await? else {
                continue;
            };
            for Unavailable {
                object,
                service,
                service_is_gone,
            } in unavailable_api_services(&writer, &namespace).await?
            {
                if service_is_gone && !object.is_terminating() && self.delete(&object).await? {
                    let detail = format!(
                        "it blocked {}, was unavailable, and its Service {service} is gone, so it was deleted",
                        awaited.id
                    );
                    self.report(Repair::ApiServices, &object.id, detail);
                    repaired = true;
                }
            }
        }
        Ok(repaired)
    }

    /// It is no part of the step, so it gets a survey of its own.
    async fn delete(&self, api_service: &Object) -> Result<bool, ApiError> {
        let (step, facts) = (
            PreparedStep::deleting(&api_service.id, self.policy.clone()),
            Facts::default(),
        );
        let surveyor = Surveyor::new(self.cx.writer.cluster(), &step, &facts);
        let survey = match surveyor.survey(&History::default()).await {
            Ok(surveyed) => surveyed.survey,
            Err(error) => return error.api_error().cloned().map_or(Ok(false), Err),
        };
        let Ok(permit) = survey
            .gate
            .permit(api_service, Write::Delete(Propagation::Background))
        else {
            let why = survey
                .refusal
                .map_or("it is protected".into(), |it| it.to_string());
            self.cx
                .warn(format!("{} was not repaired: {why}", api_service.id));
            return Ok(false);
        };
        write::send(self.cx.writer, permit).await.map(|()| true)
    }
}
