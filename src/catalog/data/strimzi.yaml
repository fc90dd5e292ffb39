controllers:
  # A topic's finalizer is the Topic Operator's, which runs beside its Kafka cluster and not in the release.
  - name: Strimzi
    charts: [strimzi-kafka-operator]
    defines: ["*.kafka.strimzi.io"]
    finalizers: [strimzi.io/auto-rebalancing]
    source: https://github.com/strimzi/strimzi-kafka-operator/tree/main/helm-charts/helm3/strimzi-kafka-operator

finalizers:
  - name: strimzi.io/topic-operator
    class: guarding
    owner: the Strimzi Topic Operator
    leaks: the Kafka topic and its data
    cloud_id: ['status.topicName']
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/topic-operator/src/main/java/io/strimzi/operator/topic/KubernetesHandler.java
  - name: strimzi.io/auto-rebalancing
    class: guarding
    owner: the Strimzi Cluster Operator
    leaks: an unfinished rebalance of the Kafka cluster
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/cluster-operator/src/main/java/io/strimzi/operator/cluster/operator/assembly/KafkaAutoRebalancingReconciler.java

kinds:
  - kinds: [kafkas.kafka.strimzi.io, kafkanodepools.kafka.strimzi.io, kafkatopics.kafka.strimzi.io, kafkausers.kafka.strimzi.io, strimzipodsets.core.strimzi.io]
    effect: destroys_data
  - kinds: [kafkarebalances.kafka.strimzi.io]
    effect: frees_infrastructure
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/cluster-operator/src/main/java/io/strimzi/operator/cluster/operator/assembly/KafkaAutoRebalancingReconciler.java
  # Connect keeps its connectors in a Kafka cluster that it knows only by address.
  - kinds: [kafkaconnectors.kafka.strimzi.io]
    effect: reaches_outside
    holds_data: false
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/cluster-operator/src/main/java/io/strimzi/operator/cluster/operator/assembly/KafkaConnectAssemblyOperator.java

ties:
  # https://github.com/strimzi/strimzi-kafka-operator/blob/main/operator-common/src/main/java/io/strimzi/operator/common/model/Labels.java
  - { kinds: [kafkatopics.kafka.strimzi.io, kafkausers.kafka.strimzi.io], tie: needs, targets: [kafkas.kafka.strimzi.io], label: strimzi.io/cluster, else_reaches_outside: true }
  - { kinds: [kafkaconnectors.kafka.strimzi.io], tie: needs, targets: [kafkaconnects.kafka.strimzi.io], label: strimzi.io/cluster }
  # The pools own the brokers, which the Topic Operator needs to the last.
  - { kinds: [kafkanodepools.kafka.strimzi.io], tie: needed_by, targets: [kafkas.kafka.strimzi.io], label: strimzi.io/cluster }
  - { kinds: [kafkarebalances.kafka.strimzi.io], tie: needs, targets: [kafkas.kafka.strimzi.io], label: strimzi.io/cluster }
  - { kinds: [kafkarebalances.kafka.strimzi.io], tie: kept_with, targets: [kafkas.kafka.strimzi.io], label: strimzi.io/cluster }
