//! Watches that outlive their connections.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use teardown_support::retry::retry;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::io::StreamReader;

use super::error::StatusReply;
use super::items::LARGEST_OBJECT;
use super::read::parse;
use super::request::request;
use super::{ApiError, Cluster, Query, Trouble};
use crate::model::{Fetched, Uid};

/// Short, because renewal is the only way to notice a connection that has silently stalled.
const LIFETIME: Duration = Duration::from_secs(20);
const OVERDUE: Duration = Duration::from_secs(2);
const SHORTEST_RENEWAL: Duration = Duration::from_millis(250);
/// A watch that fails takes a whole survey to replace, which a throttled client can ill afford.
const THROTTLED_ATTEMPTS: usize = 4;

pub enum Change {
    Present(Box<Fetched>),
    Gone(Uid),
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

struct Watch<'a> {
    cluster: &'a Cluster,
    query: Query,
    resource_version: String,
    opened: Option<Instant>,
    /// Where the number of open streams is limited.
    stream: Option<SemaphorePermit<'a>>,
    lines: BoxStream<'static, Result<Bytes, AnyDelimiterCodecError>>,
}

impl Cluster {
    /// Every change after `resource_version`. An error ends it: list again, since changes may be lost.
    pub fn watch(
        &self,
        query: Query,
        resource_version: String,
    ) -> BoxStream<'_, Result<Change, ApiError>> {
        let lines = stream::empty().boxed();
        let watch = Watch {
            cluster: self,
            query,
            resource_version,
            opened: None,
            stream: None,
            lines,
        };
        stream::try_unfold(watch, |mut watch| async {
            Ok(Some((watch.next().await?, watch)))
        })
        .boxed()
    }

    /// Returns once what a query found may have changed, so that the caller reads it again.
    /// If it cannot be watched, that is after a second.
    pub async fn changed(&self, query: Query, resource_version: String) {
        if !matches!(
            self.watch(query, resource_version).next().await,
            Some(Ok(_))
        ) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Watch<'_> {
    async fn next(&mut self) -> Result<Change, ApiError> {
        let malformed = |_| ApiError::Malformed("a watch event that cannot be read");
        loop {
            let overdue = self.opened.unwrap_or_else(Instant::now) + LIFETIME + OVERDUE;
            let Ok(Some(Ok(line))) = timeout_at(overdue, self.lines.next()).await else {
                self.renew().await?;
                continue;
            };
            let event: WatchEvent = serde_json::from_slice(&line).map_err(malformed)?;
            if event.r#type == "ERROR" {
                let status: StatusReply =
                    serde_json::from_str(event.object.get()).map_err(malformed)?;
                return Err(ApiError::from_status(status.code, status));
            }
            let object = parse(
                &self.query.kind,
                event.object.get().as_bytes(),
                self.query.detail,
            )?;
            self.resource_version
                .clone_from(&object.metadata.resource_version);
            match event.r#type {
                "BOOKMARK" => {}
                "DELETED" => return Ok(Change::Gone(object.metadata.uid)),
                _ => return Ok(Change::Present(Box::new(object))),
            }
        }
    }

    async fn renew(&mut self) -> Result<(), ApiError> {
        self.lines = stream::empty().boxed();
        if let (Some(quota), None) = (&self.cluster.quota, &self.stream) {
            self.stream = Some(quota.stream().ok_or(ApiError::NoStream)?);
        }
        if let Some(opened) = self.opened {
            sleep_until(opened + SHORTEST_RENEWAL).await;
        }
        let url = self.query.url(&[
            ("watch", Some("true")),
            ("allowWatchBookmarks", Some("true")),
            ("resourceVersion", Some(&self.resource_version)),
            ("timeoutSeconds", Some(&LIFETIME.as_secs().to_string())),
        ]);
        let (cluster, url, accept) = (self.cluster, &url, self.query.detail.accept());
        let open = || async move {
            let _turn = cluster.in_flight.turn_to_open_a_watch().await;
            cluster
                .open(request(Method::GET, url, accept), Vec::new())
                .await
        };
        let again = |error: &ApiError, tries| {
            *error.trouble() == Trouble::Throttled && tries < THROTTLED_ATTEMPTS
        };
        let body = retry(open, again).await?.into_body();
        let bytes = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        let codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LARGEST_OBJECT);
        self.lines = FramedRead::new(bytes, codec).boxed();
        self.opened = Some(Instant::now());
        Ok(())
    }
}
