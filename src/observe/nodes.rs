//! Which nodes are Ready.

use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::model::Fetched;

pub struct Nodes {
    pub ready: Vec<String>,
    pub not_ready: Vec<String>,
}

impl Nodes {
    /// With no Node at all, an autoscaler may be waiting for the first pod.
    pub fn are_all_dead(&self) -> bool {
        self.ready.is_empty() && !self.not_ready.is_empty()
    }
}

pub async fn read(cluster: &Cluster) -> Result<Nodes, ApiError> {
    let query = Query::new(Builtin::Node.kind(), None, Detail::Whole);
    let state = |it: Fetched| Some((it.condition("Ready").is_some(), it.metadata.name));
    let (ready, not_ready): (Vec<_>, Vec<_>) = cluster
        .list(&query, state)
        .await?
        .items
        .into_iter()
        .partition(|it| it.0);
    let names = |nodes: Vec<(bool, String)>| nodes.into_iter().map(|it| it.1).collect();
    Ok(Nodes {
        ready: names(ready),
        not_ready: names(not_ready),
    })
}
