controllers:
  - name: Rook
    charts: [rook-ceph]
    defines: ["*.ceph.rook.io"]
    kinds: [configmaps, secrets]
    finalizers: ["*.ceph.rook.io", ceph.rook.io/*]
    source: https://github.com/rook/rook/tree/master/deploy/charts/rook-ceph
  - name: the Ceph CSI operator
    charts: [ceph-csi-operator]
    images: [ceph-csi-operator]
    defines: ["*.csi.ceph.io"]
    finalizers: [csi.ceph.com/cleanup]
    source: https://github.com/ceph/ceph-csi-operator/tree/main/deploy/charts/ceph-csi-operator

finalizers:
  - name: ceph.rook.io/disaster-protection
    class: guarding
    owner: the Rook operator
    leaks: the Ceph data on the hosts, without the monitors' keys and addresses that recover it
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/controller/cluster_info.go
  - name: '*.ceph.rook.io'
    class: guarding
    owner: the Rook operator
    leaks: the Ceph data on the hosts' disks
    cloud_id: ['spec.dataDirHostPath']
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/controller/finalizer.go
  - name: csi.ceph.com/cleanup
    class: guarding
    owner: the Ceph CSI operator
    leaks: its entry in the drivers' configuration
    source: https://github.com/ceph/ceph-csi-operator/blob/main/internal/controller/clientprofile_controller.go
  # Other provisioners use the same library, so no controller is named.
  - name: objectbucket.io/finalizer
    class: guarding
    owner: the bucket's provisioner, such as Rook
    leaks: the bucket and its user
    cloud_id: ['spec.bucketName']
    source: https://github.com/kube-object-storage/lib-bucket-provisioner/blob/master/pkg/provisioner/resourcehandlers.go

kinds:
  - kinds: ["*.ceph.rook.io", clientprofiles.csi.ceph.io]
    effect: destroys_data
  # Rook deletes pools and users on a Ceph cluster or a gateway that runs elsewhere, too. The ties keep them with these.
  - kinds: [cephclusters.ceph.rook.io]
    fields: spec.external.enable=true
    effect: reaches_outside
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/pool/controller.go
  - kinds: [cephobjectstores.ceph.rook.io]
    fields: spec.gateway.externalRgwEndpoints.0!=
    effect: reaches_outside
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/user/controller.go
  # A zone is part of a realm that other sites may share.
  - kinds: [cephobjectzones.ceph.rook.io]
    effect: reaches_outside
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/zone/controller.go
  - kinds: [cephobjectstores.ceph.rook.io]
    fields: spec.zone.name!=
    effect: reaches_outside
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/dependents.go
  - kinds: [objectbucketclaims.objectbucket.io, objectbuckets.objectbucket.io]
    effect: reaches_outside
    source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/bucket/provisioner.go

ties:
  # An object belongs to the CephCluster in its namespace.
  # https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
  - kinds: &in_ceph
      - cephblockpools.ceph.rook.io
      - cephclients.ceph.rook.io
      - cephfilesystems.ceph.rook.io
      - cephobjectstores.ceph.rook.io
    tie: needs
    targets: [cephclusters.ceph.rook.io]
    default: "*"
    else_reaches_outside: true
  - { kinds: *in_ceph, tie: kept_with, targets: [cephclusters.ceph.rook.io], default: "*" }
  - { kinds: [clientprofiles.csi.ceph.io], tie: needed_by, targets: [cephclusters.ceph.rook.io], default: "*" }
  # https://github.com/rook/rook/blob/master/pkg/operator/ceph/pool/dependents.go
  - { kinds: [cephblockpoolradosnamespaces.ceph.rook.io], tie: needs, targets: [cephblockpools.ceph.rook.io], at: [spec.blockPoolName] }
  # https://github.com/rook/rook/blob/master/pkg/operator/ceph/file/dependent.go
  - { kinds: [cephfilesystemsubvolumegroups.ceph.rook.io], tie: needs, targets: [cephfilesystems.ceph.rook.io], at: [spec.filesystemName] }
  # https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/dependents.go
  - { kinds: &in_store [cephobjectstoreusers.ceph.rook.io, cephobjectstoreaccounts.ceph.rook.io], tie: needs, targets: [cephobjectstores.ceph.rook.io], at: [spec.store] }
  - { kinds: *in_store, tie: kept_with, targets: [cephobjectstores.ceph.rook.io], at: [spec.store] }
  # https://github.com/rook/rook/blob/master/pkg/operator/ceph/object/zone/dependents.go
  - { kinds: [cephobjectstores.ceph.rook.io], tie: needs, targets: [cephobjectzones.ceph.rook.io], at: [spec.zone] }
  - { kinds: [cephobjectzones.ceph.rook.io], tie: needs, targets: [cephclusters.ceph.rook.io], default: "*" }

storage:
  - { drivers: ["*.csi.ceph.com"], kinds: ["*.ceph.rook.io", "*.csi.ceph.io"] }
