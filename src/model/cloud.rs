//! What a live cluster shows of its place in the cloud. Once it has gone, only this proves what was its own.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::clouds::CloudName;

/// What `verify` needs. What could not be read is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CloudFacts {
    pub cloud: Option<CloudName>,
    pub cluster_name: Option<String>,
    /// The AWS account, or the Google Cloud project.
    pub account: Option<String>,
    pub region: Option<String>,
    /// The VPC.
    pub network: Option<String>,
    /// When `kube-system` was made, in RFC 3339.
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    /// When it was last read, in RFC 3339.
    #[schemars(with = "Option<String>")]
    pub seen_at: Option<Timestamp>,
    /// Its Services or its volumes could not be listed.
    pub is_partial: bool,
    /// The `uid` in the ConfigMap `kube-system/ingress-uid`.
    pub ingress_uid: Option<String>,
    /// The clean-up was for some namespaces, so the cluster is meant to stay.
    pub is_shared: bool,
    /// Its network plugin makes interfaces, which no object shows.
    pub has_own_interfaces: bool,
    /// Of the Services that have a load balancer.
    pub service_uids: BTreeSet<String>,
    /// The last part of each node's `providerID`.
    pub instances: BTreeSet<String>,
    /// Other things in the cloud that its objects named, such as target groups.
    pub references: BTreeSet<String>,
    pub volumes: BTreeSet<SeenVolume>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SeenVolume {
    /// Of the PersistentVolume.
    pub name: String,
    pub handle: String,
    /// Its disk was meant to outlive the cluster.
    pub is_kept: bool,
}

impl CloudFacts {
    /// Adds what another look at the same cluster found.
    pub fn merge(&mut self, other: &Self) {
        self.cloud = self.cloud.or(other.cloud);
        self.created_at = self.created_at.or(other.created_at);
        for (own, other) in [
            (&mut self.cluster_name, &other.cluster_name),
            (&mut self.account, &other.account),
            (&mut self.region, &other.region),
            (&mut self.network, &other.network),
            (&mut self.ingress_uid, &other.ingress_uid),
        ] {
            *own = own.take().or(other.clone());
        }
        self.seen_at = self.seen_at.max(other.seen_at);
        self.is_partial |= other.is_partial;
        self.has_own_interfaces |= other.has_own_interfaces;
        self.service_uids.extend(other.service_uids.iter().cloned());
        self.instances.extend(other.instances.iter().cloned());
        self.references.extend(other.references.iter().cloned());
        self.volumes.extend(other.volumes.iter().cloned());
    }

    /// From the name that `aws eks update-kubeconfig` or `gcloud` gives a context.
    pub fn of_context(name: &str) -> Self {
        let (arn, gke) = (
            Vec::from_iter(name.split(':')),
            Vec::from_iter(name.split('_')),
        );
        let (cloud, account, region, name) = match (&arn[..], &gke[..]) {
            (["arn", _, "eks", region, account, cluster], _) => (
                CloudName::Aws,
                account,
                Some(region),
                cluster.strip_prefix("cluster/"),
            ),
            (_, ["gke", project, _, name]) => (CloudName::Gcp, project, None, Some(*name)),
            _ => return Self::default(),
        };
        Self {
            cloud: Some(cloud),
            account: Some(account.to_string()),
            region: region.map(ToString::to_string),
            cluster_name: name.map(String::from),
            ..Self::default()
        }
    }

    /// From a node's `providerID` and its region label.
    pub fn of_node(provider_id: &str, region: Option<&str>) -> Self {
        let (scheme, path) = provider_id.split_once("://").unwrap_or_default();
        let instances = BTreeSet::from_iter(path.rsplit('/').next().map(String::from));
        match scheme {
            "aws" => Self {
                cloud: Some(CloudName::Aws),
                region: region.map(String::from),
                instances,
                ..Self::default()
            },
            "gce" => Self {
                cloud: Some(CloudName::Gcp),
                account: path.split('/').next().map(String::from),
                instances,
                ..Self::default()
            },
            _ => Self::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_context_or_a_node_tells_where_the_cluster_is() {
        let place = |it: CloudFacts| {
            [it.account, it.region, it.cluster_name]
                .map(Option::unwrap_or_default)
                .join(" ")
        };
        assert_eq!(
            place(CloudFacts::of_context(
                "arn:aws:eks:eu-west-1:111:cluster/dev"
            )),
            "111 eu-west-1 dev"
        );
        assert_eq!(
            place(CloudFacts::of_context("gke_shop_us-east1_dev")),
            "shop  dev"
        );
        assert_eq!(
            place(CloudFacts::of_node("gce://shop/us-east1-b/n", None)),
            "shop  "
        );
        assert_eq!(CloudFacts::of_context("dev"), CloudFacts::default());
    }
}
