# The snapshot controller, and kinds that are named like backups.

finalizers:
  - name: snapshot.storage.kubernetes.io/pvc-as-source-protection
    class: guarding
    owner: the snapshot controller
    leaks: an unfinished snapshot of the claim
    cloud_id: ['spec.volumeName']
    source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go
  - name: snapshot.storage.kubernetes.io/*
    class: guarding
    owner: the snapshot controller
    leaks: the disk snapshot
    cloud_id: ['status.snapshotHandle', 'status.boundVolumeSnapshotContentName']
    source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go
  - name: groupsnapshot.storage.kubernetes.io/*
    class: guarding
    owner: the snapshot controller
    leaks: the group of disk snapshots
    cloud_id: ['status.volumeGroupSnapshotHandle']
    source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go

kinds:
  - kinds:
      - volumesnapshots.snapshot.storage.k8s.io
      - volumesnapshotcontents.snapshot.storage.k8s.io
      - volumegroupsnapshots.groupsnapshot.storage.k8s.io
      - volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io
    effect: out_of_bounds
    source: https://github.com/kubernetes-csi/external-snapshotter/tree/master/client/config/crd

backups: ["*backups.*", "*snapshots.*"]
