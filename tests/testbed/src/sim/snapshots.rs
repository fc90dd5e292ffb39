//! The CSI snapshot controller and the driver's sidecar as one, for a class that deletes its snapshots.

use serde_json::{Value, json};

use super::{Keeper, each, ensure_child, hold, live};
use crate::{Cloud, Cluster, Controller, Crd, Object};

/// The *kind* of VolumeSnapshots.
pub const SNAPSHOTS: &str = "volumesnapshots.snapshot.storage.k8s.io";
/// The *kind* of VolumeSnapshotContents.
pub const CONTENTS: &str = "volumesnapshotcontents.snapshot.storage.k8s.io";

const SNAPSHOT_BOUND: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
const CONTENT_BOUND: &str = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection";

/// While `workload` runs, keeps a content with `snapshot/<name>` for each VolumeSnapshot. A deleted
/// one deletes its content, and stays until that is gone.
pub fn start(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| {
        let bound = each(view.watched(SNAPSHOTS, "")?, |snapshot| {
            let wanted = content_of(&snapshot);
            ensure_child(view, &snapshot, &wanted)?;
            let content = live(view, &wanted)?;
            if snapshot.is_terminating() && content.as_ref().is_some_and(|it| !it.is_terminating())
            {
                view.delete(CONTENTS, wanted.name())?;
            }
            hold(view, &snapshot, SNAPSHOT_BOUND, content.is_some())
        });
        bound.and(each(view.watched(CONTENTS, "")?, |content| {
            let id = format!("snapshot/{}", content.text("/spec/volumeSnapshotRef/name"));
            keeper.keep(view, &content, CONTENT_BOUND, &id)
        }))
    })
}

fn content_of(snapshot: &Value) -> Value {
    let kind = Crd::new("snapshot.storage.k8s.io", "VolumeSnapshotContent").cluster_scoped();
    let mut content = kind.object(&format!("snapcontent-{}", snapshot.name()), &[]);
    content["spec"] = json!({
        "deletionPolicy": "Delete",
        "driver": "ebs.csi.aws.com",
        "volumeSnapshotRef": { "namespace": snapshot.namespace(), "name": snapshot.name(), "uid": snapshot.uid() },
    });
    content["status"] = json!({ "snapshotHandle": format!("snap-{}", snapshot.name()) });
    content
}
