controllers:
  - name: the RabbitMQ cluster operator
    images: [cluster-operator, rabbitmq-cluster-operator]
    defines: [rabbitmqclusters.rabbitmq.com]
    finalizers: [deletion.finalizers.rabbitmqclusters.rabbitmq.com]
    source: https://github.com/rabbitmq/cluster-operator/blob/main/config/manager/manager.yaml
  - name: the RabbitMQ topology operator
    images: ["*messaging-topology-operator"]
    defines: [queues.rabbitmq.com]
    finalizers: [deletion.finalizers.*.rabbitmq.com]
    source: https://github.com/rabbitmq/messaging-topology-operator/blob/main/config/manager/kustomization.yaml

finalizers:
  - name: deletion.finalizers.queues.rabbitmq.com
    class: guarding
    owner: the RabbitMQ topology operator
    leaks: the queue and its messages
    cloud_id: ['spec.name']
    source: https://github.com/rabbitmq/messaging-topology-operator/blob/main/internal/controller/queue_controller.go
  - name: deletion.finalizers.rabbitmqclusters.rabbitmq.com
    class: guarding
    owner: the RabbitMQ cluster operator
    leaks: its pods, which may wait a week for a quorum before they stop
    source: https://github.com/rabbitmq/cluster-operator/blob/main/internal/controller/reconcile_finalizer.go
  - name: deletion.finalizers.*.rabbitmq.com
    class: guarding
    owner: the RabbitMQ topology operator
    leaks: what it declared on the broker
    cloud_id: ['spec.name']
    source: https://github.com/rabbitmq/messaging-topology-operator/blob/main/internal/controller/utils.go

kinds:
  - kinds: [rabbitmqclusters.rabbitmq.com]
    effect: destroys_data
    source: https://github.com/rabbitmq/cluster-operator/blob/main/internal/controller/reconcile_finalizer.go
  # A broker that is kept must keep its users and routes too.
  - kinds: &topology
      - bindings.rabbitmq.com
      - exchanges.rabbitmq.com
      - federations.rabbitmq.com
      - operatorpolicies.rabbitmq.com
      - permissions.rabbitmq.com
      - policies.rabbitmq.com
      - queues.rabbitmq.com
      - schemareplications.rabbitmq.com
      - shovels.rabbitmq.com
      - superstreams.rabbitmq.com
      - topicpermissions.rabbitmq.com
      - users.rabbitmq.com
      - vhosts.rabbitmq.com
    effect: destroys_data
    source: https://github.com/rabbitmq/messaging-topology-operator/blob/main/internal/controller/topology_controller.go
  # The Secret may have any broker's address.
  - kinds: *topology
    fields: spec.rabbitmqClusterReference.connectionSecret.name!=
    effect: reaches_outside
    source: https://github.com/rabbitmq/messaging-topology-operator/blob/main/rabbitmqclient/cluster_reference.go

ties:
  # https://github.com/rabbitmq/messaging-topology-operator/blob/main/rabbitmqclient/cluster_reference.go
  - { kinds: *topology, tie: needs, targets: [rabbitmqclusters.rabbitmq.com], at: [spec.rabbitmqClusterReference] }
  - { kinds: *topology, tie: needs, targets: [secrets], at: [spec.rabbitmqClusterReference.connectionSecret] }
  # A virtual host takes along all that is in it. This finds the one whose object has its name.
  - { kinds: *topology, tie: needs, targets: [vhosts.rabbitmq.com], at: [spec.vhost] }
