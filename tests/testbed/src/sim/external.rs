//! Any operator whose objects each stand for one resource outside the cluster.

use super::{Keeper, each};
use crate::{Cloud, Cluster, Controller, Object};

/// While `workload` runs, keeps `<lower-case kind>/<name>` behind `finalizer` for each object of `kind`.
pub fn start(
    cluster: &Cluster,
    workload: &str,
    kind: &'static str,
    finalizer: &'static str,
    cloud: &Cloud,
) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| {
        each(view.watched(kind, "")?, |object| {
            let id = format!("{}/{}", object.text("/kind").to_lowercase(), object.name());
            keeper.keep(view, &object, finalizer, &id)
        })
    })
}
