# What deleting an object of a known kind does. Every entry that matches a kind applies to it.
#
#   kinds          globs of `plural.group`
#   controller     who serves them
#   left_to_hook   the chart's pre-delete hook removes them itself, so a default drain does not
#   out_of_bounds  what a delete would destroy beyond this cluster's life; a default drain spares them
#   job_record     the object stands for its owner's work, while it has this finalizer. Its controller
#                  answers a delete by deleting the Pods that own it, and makes it again for any other owner
#   source         where this was checked

- kinds: [workloads.kueue.x-k8s.io]
  controller: Kueue
  job_record: kueue.x-k8s.io/resource-in-use
  source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/jobframework/reconciler.go

# The hook refuses to run until a Setting confirms the loss of data, and unsets the backup target first.
- kinds: ["*.longhorn.io"]
  controller: Longhorn
  left_to_hook: true
  source: https://github.com/longhorn/longhorn/blob/master/chart/templates/uninstall-job.yaml
- kinds: ["backup*.longhorn.io", systembackups.longhorn.io, snapshots.longhorn.io]
  controller: Longhorn
  out_of_bounds: backups and snapshots
  source: https://github.com/longhorn/longhorn-manager/blob/master/controller/backup_volume_controller.go

- kinds: [backups.velero.io, backuprepositories.velero.io, podvolumebackups.velero.io]
  controller: Velero
  out_of_bounds: backups
  source: https://github.com/vmware-tanzu/velero/tree/main/config/crd/v1/bases

- kinds:
    - volumesnapshots.snapshot.storage.k8s.io
    - volumesnapshotcontents.snapshot.storage.k8s.io
    - volumegroupsnapshots.groupsnapshot.storage.k8s.io
    - volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io
  controller: the CSI snapshot controller
  out_of_bounds: snapshots
  source: https://github.com/kubernetes-csi/external-snapshotter/tree/master/client/config/crd

- kinds: ["*.cluster.x-k8s.io"]
  controller: Cluster API
  out_of_bounds: other clusters
  source: https://github.com/kubernetes-sigs/cluster-api/tree/main/config/crd/bases
