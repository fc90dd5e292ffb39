//! Crossplane with an AWS provider, and one composite type: a Database made of an RDS instance.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Keeper, ensure_child, hold, owned_by};
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

/// The *kind* of the claims.
pub const CLAIMS: &str = "databases.platform.teardown.test";
/// The *kind* of the composites.
pub const COMPOSITES: &str = "xdatabases.platform.teardown.test";
/// The *kind* of the managed resources that a composite is made of.
pub const INSTANCES: &str = "instances.rds.aws.upbound.io";
/// The *kind* of provider configs.
pub const PROVIDER_CONFIGS: &str = "providerconfigs.aws.upbound.io";

const MANAGED: &str = "finalizer.managedresource.crossplane.io";
const CLAIM: &str = "finalizer.apiextensions.crossplane.io";

fn aws(service: &str, kind: &str) -> Crd {
    Crd::new(&format!("{service}aws.upbound.io"), kind)
        .version("v1beta1")
        .cluster_scoped()
}

fn composite() -> Crd {
    Crd::new("platform.teardown.test", "XDatabase").cluster_scoped()
}

fn network() -> Vec<Crd> {
    let ec2 = [
        "VPC",
        "Subnet",
        "EIP",
        "NATGateway",
        "InternetGateway",
        "Route",
        "RouteTable",
        "RouteTableAssociation",
    ];
    ec2.iter()
        .map(|kind| aws("ec2.", kind))
        .chain([aws("eks.", "Cluster")])
        .collect()
}

pub(super) fn definitions() -> Vec<Value> {
    let define = |crd: Crd, categories: &[&str]| {
        let mut definition = crd.definition();
        definition["spec"]["names"]["categories"] = json!(categories);
        definition
    };
    let managed = network().into_iter().chain([aws("rds.", "Instance")]);
    let mut definitions: Vec<_> = managed
        .map(|crd| define(crd, &["crossplane", "managed", "aws"]))
        .collect();
    definitions.extend([
        define(Crd::new("platform.teardown.test", "Database"), &["claim"]),
        define(composite(), &["composite"]),
        define(
            aws("", "ProviderConfig"),
            &["crossplane", "provider", "aws"],
        ),
    ]);
    definitions
}

/// Serves the EC2 and EKS kinds. Each object is a cloud resource with its name.
pub fn start_network(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start(cluster, move |view| {
        for kind in network() {
            for resource in view.watched(&kind.name(), "")? {
                keeper.keep(view, &resource, MANAGED, resource.name())?;
            }
        }
        Ok(())
    })
}

/// Serves claims, composites, instances and provider configs. Each instance is a cloud resource
/// with its name, which takes its provider config to reach.
pub fn start_databases(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start(cluster, move |view| {
        for claim in view.watched(CLAIMS, "")? {
            bind(view, &claim)?;
        }
        for composite in view.watched(COMPOSITES, "")? {
            hold(
                view,
                &composite,
                "composite.apiextensions.crossplane.io",
                false,
            )?;
            let mut instance = owned_by(
                &composite,
                aws("rds.", "Instance").object(composite.name(), &[]),
            );
            instance["spec"] = json!({ "providerConfigRef": { "name": "default" }, "deletionPolicy": composite["spec"]["deletionPolicy"] });
            refer(
                view,
                COMPOSITES,
                &composite,
                "resourceRefs",
                json!([reference(&instance)]),
            )?;
            ensure_child(view, &composite, &instance)?;
        }
        let instances = view.watched(INSTANCES, "")?;
        for config in view.watched(PROVIDER_CONFIGS, "")? {
            let users = instances
                .iter()
                .filter(|it| it.text("/spec/providerConfigRef/name") == config.name());
            hold(
                view,
                &config,
                "in-use.crossplane.io",
                users.clone().next().is_some(),
            )?;
            for instance in users {
                if instance.is_terminating() && instance["spec"]["deletionPolicy"] == "Orphan" {
                    view.remove_finalizer(instance, MANAGED)?;
                } else {
                    keeper.keep(view, instance, MANAGED, instance.name())?;
                }
            }
        }
        Ok(())
    })
}

/// A claim deletes its composite in the background, and goes without waiting for it.
fn bind(view: &View, claim: &Value) -> Result<()> {
    let name = format!("{}-{}", claim.namespace(), claim.name());
    if claim.is_terminating() {
        view.delete(COMPOSITES, &name)?;
    }
    hold(view, claim, CLAIM, false)?;
    let mut composite = composite().object(&name, &[]);
    composite["spec"]["claimRef"] = json!({
        "apiVersion": claim["apiVersion"], "kind": claim["kind"], "namespace": claim.namespace(), "name": claim.name(),
    });
    composite["spec"]["deletionPolicy"] = claim["spec"]["deletionPolicy"].clone();
    refer(view, CLAIMS, claim, "resourceRef", reference(&composite))?;
    ensure_child(view, claim, &composite)
}

fn reference(to: &Value) -> Value {
    json!({ "apiVersion": to["apiVersion"], "kind": to["kind"], "name": to.name() })
}

/// Crossplane records a reference before it creates what that names.
fn refer(view: &View, kind: &str, object: &Value, field: &str, value: Value) -> Result<()> {
    if object["spec"][field] != value && !object.is_terminating() {
        view.patch(kind, &object.key(), &json!({ "spec": { field: value } }))?;
    }
    Ok(())
}
