# Serving and Eventing have no chart, and their images are only called "controller", so nothing would recognise them.
controllers:
  - name: the Knative operator
    charts: [knative-operator]
    defines: ["*.operator.knative.dev"]
    finalizers: ["*.operator.knative.dev"]
    # It is as often installed from a manifest, and its image is only called "operator".
    may_run_outside: true
    source: https://github.com/knative/operator/tree/main/config/charts/knative-operator

finalizers:
  - name: '*.operator.knative.dev'
    class: guarding
    owner: the Knative operator
    leaks: Knative's roles and webhook configurations, or all of it if it was installed in another cluster
    source: https://github.com/knative/operator/blob/main/pkg/reconciler/knativeserving/knativeserving.go
  - name: kafka.eventing/*
    class: guarding
    owner: Knative's Kafka controller
    leaks: the topic of the Broker that signs in with this Secret
    source: https://github.com/knative-extensions/eventing-kafka-broker/blob/main/control-plane/pkg/reconciler/broker/broker.go
  - name: routes.serving.knative.dev
    class: guarding
    owner: Knative Serving
    leaks: the Route's marks on its Configurations and Revisions
    source: https://github.com/knative/serving/blob/main/pkg/client/injection/reconciler/serving/v1/route/controller.go
  - name: domainmappings.serving.knative.dev
    class: guarding
    owner: Knative Serving
    leaks: the domain's ClusterDomainClaim
    source: https://github.com/knative/serving/blob/main/pkg/client/injection/reconciler/serving/v1beta1/domainmapping/controller.go
  - name: subscriptions.messaging.knative.dev
    class: guarding
    owner: Knative Eventing
    leaks: the subscriber's entry in its Channel
    source: https://github.com/knative/eventing/blob/main/pkg/client/injection/reconciler/messaging/v1/subscription/controller.go
  - name: '*.knative.dev'
    class: guarding
    owner: the Knative controller of this kind
    leaks: whatever its controller set up for it, such as gateway rules or a broker's topics
    source: https://github.com/knative/eventing/blob/main/pkg/client/injection/reconciler/eventing/v1/broker/controller.go

kinds:
  - kinds: [services.serving.knative.dev, routes.serving.knative.dev, domainmappings.serving.knative.dev, ingresses.networking.internal.knative.dev]
    effect: frees_infrastructure
  - kinds: [apiserversources.sources.knative.dev, pingsources.sources.knative.dev, sinkbindings.sources.knative.dev, subscriptions.messaging.knative.dev]
    effect: frees_infrastructure
    source: https://github.com/knative/eventing/tree/main/pkg/reconciler
  # Another channel may keep the subscriber's place in a message broker.
  - kinds: [subscriptions.messaging.knative.dev]
    unless: [spec.channel.kind=InMemoryChannel]
    effect: reaches_outside
  # The delete removes topics and consumer groups. The built-in class of Broker sets no finalizer.
  - kinds: [brokers.eventing.knative.dev, triggers.eventing.knative.dev]
    fields: metadata.finalizers.*~=*.knative.dev
    effect: reaches_outside
  - kinds: ["kafka*.knative.dev", "*.internal.kafka.eventing.knative.dev"]
    effect: reaches_outside
    source: https://github.com/knative-extensions/eventing-kafka-broker/tree/main/control-plane/pkg/reconciler
  # The delete removes all that is in its manifests, the Namespace too, and perhaps in another cluster.
  - kinds: ["*.operator.knative.dev"]
    effect: reaches_outside
    source: https://github.com/knative/operator/blob/main/pkg/reconciler/common/install.go

ties:
  - { kinds: [subscriptions.messaging.knative.dev], tie: needs, targets: ["*channels.messaging.knative.dev"], at: [spec.channel] }
  - { kinds: [triggers.eventing.knative.dev], tie: needs, targets: [brokers.eventing.knative.dev], at: [spec.broker] }

in_use_finalizers: [kafka.eventing/*]
