//! What the control plane needs in order to serve real nodes and pods.

use anyhow::Result;

use super::GATEWAY;
use crate::{Authority, Scratch};

/// The cluster IP at which pods reach the API server.
pub const API_SERVICE: &str = "10.96.0.1";

/// A silent node turns NotReady after 20 s, not the usual 50 s. Its kubelet reports every 4 s.
pub const CONTROLLER_MANAGER_FLAGS: &str = "--root-ca-file=ca.crt \
    --node-monitor-grace-period=20s --node-monitor-period=1s \
    --controllers=nodelifecycle,taint-eviction-controller,podgc,serviceaccount,\
    root-ca-cert-publisher,clusterrole-aggregation";

/// No kube-proxy runs beside the API server, so it dials a Service's endpoints itself.
pub fn api_server_flags() -> String {
    format!(
        "--bind-address=0.0.0.0 --advertise-address={GATEWAY} --service-cluster-ip-range=10.96.0.0/16 \
         --enable-aggregator-routing --requestheader-client-ca-file=front-proxy-ca.crt \
         --requestheader-allowed-names=front-proxy --requestheader-username-headers=X-Remote-User \
         --requestheader-group-headers=X-Remote-Group --requestheader-extra-headers-prefix=X-Remote-Extra- \
         --proxy-client-cert-file=front-proxy.crt --proxy-client-key-file=front-proxy.key"
    )
}

/// The identity with which the API server calls aggregated APIs.
pub fn write_files(folder: &Scratch) -> Result<()> {
    let authority = Authority::new()?;
    let client = authority.client("front-proxy", "front-proxy")?;
    folder.write("front-proxy-ca.crt", authority.pem())?;
    folder.write("front-proxy.crt", client.certificate)?;
    folder.write("front-proxy.key", client.key)?;
    Ok(())
}
