//! Finds out whether a GitOps object means this cluster by another name. Of a Secret, only the
//! names and addresses are looked at, and nothing is kept.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use teardown_support::yaml::Dialect;

use super::{Applied, Unlisted};
use crate::api::Builtin;
use crate::catalog;
use crate::cluster::{Cluster, Detail, Query};
use crate::model::{Fetched, Manager};

const CLUSTER_SECRETS: &str = "argocd.argoproj.io/secret-type=cluster";

/// Where the address of a GitOps object's cluster is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    Given(String),
    /// In the Secret with which Argo CD registers a cluster of this name.
    Registered {
        namespace: String,
        name: String,
    },
    /// In Flux's Secret with a kubeconfig.
    Kubeconfig {
        namespace: String,
        name: String,
        key: Option<String>,
    },
    /// In Flux's ConfigMap for workload identity.
    Described {
        namespace: String,
        name: String,
    },
}

impl Lookup {
    pub(super) fn of(manager: &Fetched) -> Option<Self> {
        let text = |pointer| {
            manager
                .text(pointer)
                .filter(|it| !it.is_empty())
                .map(String::from)
        };
        let namespace = manager.metadata.namespace.clone()?;
        if Manager::is_argo_application(&manager.kind) {
            let server = text("/spec/destination/server");
            return match (server, text("/spec/destination/name")) {
                (Some(server), None) => Some(Self::Given(server)),
                (None, Some(name)) => Some(Self::Registered { namespace, name }),
                _ => None,
            };
        }
        if let Some(name) = text("/spec/kubeConfig/secretRef/name") {
            let key = text("/spec/kubeConfig/secretRef/key");
            return Some(Self::Kubeconfig {
                namespace,
                name,
                key,
            });
        }
        let name = text("/spec/kubeConfig/configMapRef/name")?;
        Some(Self::Described { namespace, name })
    }
}

/// A cluster that Argo CD knows.
struct Registration {
    name: String,
    server: String,
}

/// Reads each Secret once.
#[derive(Default)]
pub struct Destinations {
    known: HashMap<Lookup, Option<bool>>,
    /// By the namespace that was listed. Nothing if that is forbidden.
    registrations: HashMap<Option<String>, Option<Vec<Registration>>>,
}

impl Destinations {
    /// What may not be read leaves the answer to the name alone.
    pub async fn resolve(
        &mut self,
        cluster: &Cluster,
        applied: &mut Applied,
    ) -> Result<(), Unlisted> {
        let Some(lookup) = applied.lookup.take() else {
            return Ok(());
        };
        if !self.known.contains_key(&lookup) {
            let addresses = self.addresses(cluster, &lookup).await?;
            let settings = cluster.settings();
            let is_own = |it: &String| is_own_address(it, &settings.server(), settings.context());
            let are_own = addresses.first().map(|_| addresses.iter().all(is_own));
            self.known.insert(lookup.clone(), are_own);
        }
        match (self.known[&lookup], lookup) {
            (Some(true), _) => applied.other_cluster = None,
            (Some(false), Lookup::Registered { name, .. }) if applied.other_cluster.is_none() => {
                (applied.other_cluster, applied.has_own_name) = (Some(name), true);
            }
            _ => {}
        }
        Ok(())
    }

    async fn addresses(
        &mut self,
        cluster: &Cluster,
        lookup: &Lookup,
    ) -> Result<Vec<String>, Unlisted> {
        Ok(match lookup {
            Lookup::Given(address) => vec![address.clone()],
            Lookup::Registered { namespace, name } => {
                let mut place = None;
                if !self.list(cluster, None).await? {
                    place = Some(namespace.clone());
                    self.list(cluster, Some(namespace)).await?;
                }
                let all = self.registrations[&place].iter().flatten();
                // Which installation reads which Secret is not known, so all of that name must agree.
                all.filter(|it| it.name == *name)
                    .map(|it| it.server.clone())
                    .collect()
            }
            Lookup::Kubeconfig {
                namespace,
                name,
                key,
            } => {
                let secret = get(cluster, Builtin::Secret, namespace, name).await?;
                let keys = key
                    .as_deref()
                    .map_or(vec!["value", "value.yaml"], |it| vec![it]);
                let text = secret.and_then(|it| keys.iter().find_map(|key| data(&it, key)));
                text.map(|it| servers_in(&it)).unwrap_or_default()
            }
            Lookup::Described { namespace, name } => {
                let map = get(cluster, Builtin::ConfigMap, namespace, name).await?;
                let address = map
                    .as_ref()
                    .and_then(|it| it.text("/data/address").or(it.text("/data/cluster")));
                Vec::from_iter(address.map(String::from))
            }
        })
    }

    /// False if it is forbidden.
    async fn list(&mut self, cluster: &Cluster, namespace: Option<&str>) -> Result<bool, Unlisted> {
        let place = namespace.map(String::from);
        if !self.registrations.contains_key(&place) {
            let query = Query::new(Builtin::Secret.kind(), namespace, Detail::Whole)
                .labelled(CLUSTER_SECRETS);
            let registration = |secret: Fetched| {
                Some(Registration {
                    name: data(&secret, "name")?,
                    server: data(&secret, "server")?,
                })
            };
            let listed = match cluster.list(&query, registration).await {
                Err(cause) if cause.is_transient() => return Err(Unlisted { query, cause }),
                listed => listed.ok().map(|it| it.items),
            };
            self.registrations.insert(place.clone(), listed);
        }
        Ok(self.registrations[&place].is_some())
    }
}

async fn get(
    cluster: &Cluster,
    kind: Builtin,
    namespace: &str,
    name: &str,
) -> Result<Option<Fetched>, Unlisted> {
    match cluster
        .get(kind.kind(), Some(namespace), name, Detail::Whole)
        .await
    {
        Err(cause) if cause.is_transient() => {
            let query = Query::new(kind.kind(), Some(namespace), Detail::Whole);
            Err(Unlisted { query, cause })
        }
        found => Ok(found.ok().flatten()),
    }
}

fn data(secret: &Fetched, key: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(secret.body["data"][key].as_str()?).ok()?).ok()
}

fn servers_in(kubeconfig: &str) -> Vec<String> {
    let parsed =
        serde_saphyr::from_str_with_options::<Value>(kubeconfig, Dialect::Credentials.options());
    let parsed = parsed.unwrap_or_default();
    let clusters = parsed["clusters"].as_array().into_iter().flatten();
    // Behind a proxy, any address may be another cluster's.
    let server = |it: &Value| {
        it["server"]
            .as_str()
            .filter(|_| it["proxy-url"].is_null())
            .map(String::from)
    };
    clusters
        .map(|it| server(&it["cluster"]).unwrap_or_default())
        .collect()
}

/// The path counts, since one proxy may stand before many clusters. `aws eks update-kubeconfig` names
/// a context by its cluster's ARN, which Amazon's Argo CD and Flux take for an address.
fn is_own_address(address: &str, server: &str, context: Option<&str>) -> bool {
    let plain = |url: &str| {
        url.trim()
            .trim_end_matches('/')
            .trim_end_matches(":443")
            .to_lowercase()
    };
    catalog::is_own_cluster(address.trim())
        || plain(address) == plain(server)
        || (address.starts_with("arn:") && context == Some(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_address_or_arn_is_this_cluster() {
        const ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/dev";
        for (address, server, context, expected) in [
            (
                "https://kubernetes.default.svc",
                "https://a.test",
                None,
                true,
            ),
            (
                "https://kubernetes.default.svc.cluster.local:443/?a=b",
                "https://a.test",
                None,
                true,
            ),
            (
                "https://kubernetes.default.svc/apis/a/clusters/b/proxy",
                "https://a.test",
                None,
                false,
            ),
            (
                "https://kubernetes.default.svc.b.test",
                "https://a.test",
                None,
                false,
            ),
            ("https://A.test:443/", "https://a.test", None, true),
            ("https://a.test:6443", "https://a.test", None, false),
            (
                "https://a.test/clusters/b",
                "https://a.test/clusters/c",
                None,
                false,
            ),
            (ARN, "https://a.test", Some(ARN), true),
            (
                &ARN.replace("1111", "9999"),
                "https://a.test",
                Some(ARN),
                false,
            ),
            ("dev", "https://a.test", Some("dev"), false),
        ] {
            assert_eq!(
                is_own_address(address, server, context),
                expected,
                "{address}"
            );
        }
    }
}
