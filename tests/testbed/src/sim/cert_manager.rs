//! cert-manager, with an ACME server that never validates a challenge.

use anyhow::Result;
use serde_json::json;

use super::{Keeper, ensure_child, owned_by, set_status};
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

pub(super) fn kinds() -> Vec<Crd> {
    vec![
        Crd::new("cert-manager.io", "Issuer"),
        Crd::new("cert-manager.io", "Certificate"),
        Crd::new("cert-manager.io", "CertificateRequest"),
        Crd::new("acme.cert-manager.io", "Order"),
        Crd::new("acme.cert-manager.io", "Challenge"),
    ]
}

/// Serves the whole cluster while `workload` runs. An unfinished Certificate keeps a request, that an
/// Order, and that a Challenge, whose TXT record is a cloud resource. It takes an Issuer to remove
/// the record.
pub fn start_in(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| reconcile(view, &mut keeper))
}

/// [`start_in`], for a cert-manager that runs outside the cluster.
pub fn start(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start(cluster, move |view| reconcile(view, &mut keeper))
}

fn reconcile(view: &View, keeper: &mut Keeper) -> Result<()> {
    for certificate in view.watched("certificates.cert-manager.io", "")? {
        if certificate["status"].is_null() {
            let conditions = json!([{ "type": "Ready", "status": "False" }, { "type": "Issuing", "status": "True" }]);
            set_status(view, &certificate, json!({ "conditions": conditions }))?;
        }
    }
    for pair in kinds()[1..].windows(2) {
        for parent in view.watched(&pair[0].name(), "")? {
            if !parent.has_condition("Ready") && parent.text("/status/state") != "valid" {
                let mut child = owned_by(&parent, pair[1].object(&parent.key(), &[]));
                child["status"] = match child.text("/kind") {
                    "CertificateRequest" => {
                        json!({ "conditions": [{ "type": "Ready", "status": "False", "reason": "Pending" }] })
                    }
                    _ => json!({ "state": "pending" }),
                };
                ensure_child(view, &parent, &child)?;
            }
        }
    }
    for challenge in view.watched("challenges.acme.cert-manager.io", "")? {
        if !view
            .watched("issuers.cert-manager.io", challenge.namespace())?
            .is_empty()
        {
            keeper.keep(
                view,
                &challenge,
                "acme.cert-manager.io/finalizer",
                &format!("txt/{}", challenge.name()),
            )?;
        }
    }
    Ok(())
}
