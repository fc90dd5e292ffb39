controllers:
  - name: Rook
    charts: [rook-ceph]
    defines: ["*.ceph.rook.io"]
    finalizers: ["*.ceph.rook.io", ceph.rook.io/*]
    source: https://github.com/rook/rook/tree/master/deploy/charts/rook-ceph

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

kinds:
  - kinds: ["*.ceph.rook.io"]
    effect: destroys_data

storage:
  - { drivers: ["*.csi.ceph.com"], kinds: ["*.ceph.rook.io", "*.csi.ceph.io"] }
