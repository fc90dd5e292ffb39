controllers:
  - name: the NATS JetStream controller
    charts: [nack]
    images: [jetstream-controller]
    defines: ["*.jetstream.nats.io"]
    finalizers: ["*.nats.io/finalizer"]
    source: https://github.com/nats-io/k8s/tree/main/helm/charts/nack

finalizers:
  - name: account.nats.io/finalizer
    class: guarding
    owner: the NATS JetStream controller
    leaks: the streams and consumers that connect through it
    source: https://github.com/nats-io/nack/blob/main/internal/controller/account_controller.go
  - name: '*.nats.io/finalizer'
    class: guarding
    owner: the NATS JetStream controller
    leaks: the stream, bucket or consumer on the NATS server
    cloud_id: ['spec.name', 'spec.bucket', 'spec.durableName']
    source: https://github.com/nats-io/nack/blob/main/internal/controller/stream_controller.go

kinds:
  - kinds: [accounts.jetstream.nats.io]
    effect: frees_infrastructure
    source: https://github.com/nats-io/nack/blob/main/internal/controller/account_controller.go
  - kinds: &stored [streams.jetstream.nats.io, consumers.jetstream.nats.io, keyvalues.jetstream.nats.io, objectstores.jetstream.nats.io]
    effect: frees_infrastructure
    source: https://github.com/nats-io/nack/blob/main/internal/controller/stream_controller.go
  # The server is known only by its URL.
  - kinds: *stored
    unless: [spec.preventDelete=true]
    effect: reaches_outside
    source: https://github.com/nats-io/nack/blob/main/internal/controller/jetstream_controller.go

ties:
  # https://github.com/nats-io/nack/blob/main/internal/controller/account_controller.go
  - { kinds: *stored, tie: needs, targets: [accounts.jetstream.nats.io], at: [spec.account] }
