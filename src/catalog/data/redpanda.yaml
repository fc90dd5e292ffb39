controllers:
  # No `charts`: its chart is called `operator`, as others are.
  - name: the Redpanda operator
    images: [redpanda-operator]
    defines: ["*.cluster.redpanda.com"]
    finalizers: [operator.redpanda.com/finalizer, cluster.redpanda.com/broker-decommission]
    source: https://github.com/redpanda-data/redpanda-operator/tree/main/operator/chart

finalizers:
  - name: operator.redpanda.com/finalizer
    class: guarding
    owner: the Redpanda operator
    leaks: what it made, such as brokers, or a topic, user or schema on them
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/redpanda/resource_controller.go
  - name: cluster.redpanda.com/broker-decommission
    class: guarding
    owner: the Redpanda operator
    leaks: the broker's membership of its cluster
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/redpanda/broker_controller.go

kinds:
  - kinds: [consoles.cluster.redpanda.com, pipelines.cluster.redpanda.com]
    effect: frees_infrastructure
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/pipeline/controller.go
  - kinds: [redpandas.cluster.redpanda.com, nodepools.cluster.redpanda.com, brokers.cluster.redpanda.com, clusters.redpanda.vectorized.io]
    effect: destroys_data
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/redpanda/redpanda_controller.go
  - kinds: &declared [topics.cluster.redpanda.com, users.cluster.redpanda.com, groups.cluster.redpanda.com, redpandaroles.cluster.redpanda.com, schemas.cluster.redpanda.com]
    effect: destroys_data
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/redpanda/resource_controller.go
  # An address may be any cluster's.
  - kinds: *declared
    fields: spec.cluster.staticConfiguration!=
    effect: reaches_outside
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/pkg/client/factory.go
  - kinds: [topics.cluster.redpanda.com]
    fields: spec.kafkaApiSpec!=
    effect: reaches_outside
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/pkg/client/factory.go
  - kinds: [shadowlinks.cluster.redpanda.com]
    effect: reaches_outside
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/api/redpanda/v1alpha2/shadow_link_types.go
  # These span several Kubernetes clusters.
  - kinds: [stretchclusters.cluster.redpanda.com, redpandabrokerpools.cluster.redpanda.com]
    effect: out_of_bounds
    source: https://github.com/redpanda-data/redpanda-operator/blob/main/operator/internal/controller/redpanda/multicluster_controller.go

ties:
  # https://github.com/redpanda-data/redpanda-operator/blob/main/operator/api/redpanda/v1alpha2/common.go
  - { kinds: *declared, tie: needs, targets: &clusters [redpandas.cluster.redpanda.com, clusters.redpanda.vectorized.io], at: [spec.cluster.clusterRef], else_reaches_outside: true }
  - { kinds: [shadowlinks.cluster.redpanda.com], tie: needs, targets: *clusters, at: [spec.shadowCluster.clusterRef, spec.sourceCluster.clusterRef] }
  # A pool that goes before its cluster has its brokers decommissioned, which needs others to take their data.
  - { kinds: [nodepools.cluster.redpanda.com], tie: needed_by, targets: *clusters, at: [spec.clusterRef] }
