controllers:
  - name: cass-operator
    charts: [cass-operator]
    images: [cass-operator]
    defines: [cassandradatacenters.cassandra.datastax.com]
    finalizers: [finalizer.cassandra.datastax.com]
    source: https://github.com/k8ssandra/k8ssandra/tree/main/charts/cass-operator
  - name: the K8ssandra operator
    charts: [k8ssandra-operator]
    images: [k8ssandra-operator]
    defines: [k8ssandraclusters.k8ssandra.io]
    finalizers: ["*.k8ssandra.io/finalizer"]
    source: https://github.com/k8ssandra/k8ssandra-operator/tree/main/charts/k8ssandra-operator

finalizers:
  - name: finalizer.cassandra.datastax.com
    class: guarding
    owner: cass-operator
    leaks: the datacenter's claims
    source: https://github.com/k8ssandra/cass-operator/blob/master/pkg/reconciliation/reconcile_datacenter.go
  - name: k8ssandracluster.k8ssandra.io/finalizer
    class: guarding
    owner: the K8ssandra operator
    leaks: its datacenters, in this cluster or in others
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/k8ssandra/cleanup.go
  - name: replicatedresource.k8ssandra.io/finalizer
    class: guarding
    owner: the K8ssandra operator
    leaks: the copies of its Secrets, in this cluster or in others
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/replication/secret_controller.go
  - name: control.k8ssandra.io/finalizer
    class: guarding
    owner: the K8ssandra operator
    leaks: its CassandraTasks, in this cluster or in others
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/control/k8ssandratask_controller.go

kinds:
  - kinds: [cassandradatacenters.cassandra.datastax.com, k8ssandraclusters.k8ssandra.io, replicatedsecrets.replication.k8ssandra.io]
    effect: destroys_data
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/k8ssandra/cleanup.go
  - kinds: [k8ssandratasks.control.k8ssandra.io]
    effect: frees_infrastructure
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/control/k8ssandratask_controller.go
  # It leaves a ring that may have datacenters elsewhere.
  - kinds: [cassandradatacenters.cassandra.datastax.com]
    fields: metadata.annotations.cassandra.datastax.com/decommission-on-delete!=
    effect: reaches_outside
    source: https://github.com/k8ssandra/cass-operator/blob/master/pkg/reconciliation/reconcile_datacenter.go
  # These delete Secrets and datacenters in other clusters.
  - kinds: [replicatedsecrets.replication.k8ssandra.io]
    fields: spec.replicationTargets.*.k8sContextName!=
    effect: reaches_outside
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/replication/secret_controller.go
  - kinds: [k8ssandraclusters.k8ssandra.io]
    fields: spec.cassandra.datacenters.*.k8sContext!=
    effect: out_of_bounds
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/k8ssandra/cleanup.go
  - kinds: [medusabackups.medusa.k8ssandra.io]
    effect: out_of_bounds
    source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/controllers/medusa/medusabackupjob_controller.go

ties:
  # These have labels in place of an owner reference, since their K8ssandraCluster may be in another cluster.
  # https://github.com/k8ssandra/k8ssandra-operator/blob/main/pkg/labels/labels.go
  - kinds: [cassandradatacenters.cassandra.datastax.com, reapers.reaper.k8ssandra.io, stargates.stargate.k8ssandra.io]
    tie: made_by
    targets: [k8ssandraclusters.k8ssandra.io]
    label: k8ssandra.io/cluster-name
    namespace: k8ssandra.io/cluster-namespace
    fields: metadata.labels.k8ssandra.io/cluster-name!=
    else_reaches_outside: true
