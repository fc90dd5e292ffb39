controllers:
  - name: Argo Events
    charts: [argo-events]
    images: [argo-events]
    defines: [eventbus.argoproj.io, eventsources.argoproj.io, sensors.argoproj.io]
    finalizers: [eventbus-controller, eventsource-controller, sensor-controller]
    source: https://github.com/argoproj/argo-helm/tree/main/charts/argo-events

finalizers:
  - name: eventbus-controller
    class: guarding
    owner: Argo Events
    leaks: the bus's claims and their disks
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/eventbus/controller.go
  - name: eventsource-controller
    class: harmless
    owner: Argo Events
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/eventsource/controller.go
  - name: sensor-controller
    class: harmless
    owner: Argo Events
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/sensor/controller.go

kinds:
  - kinds: [eventbus.argoproj.io, eventsources.argoproj.io, sensors.argoproj.io]
    effect: frees_infrastructure
  # The controller deletes a bus's claims itself.
  - kinds: [eventbus.argoproj.io]
    fields: spec.jetstream.persistence!=
    effect: destroys_data
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/eventbus/installer/jetstream.go
  - kinds: [eventbus.argoproj.io]
    fields: spec.nats.native.persistence!=
    effect: destroys_data
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/eventbus/installer/nats.go
  # Its pod deletes the subscription, and so the unread messages, as it stops.
  - kinds: [eventsources.argoproj.io]
    fields: spec.pubSub.*.deleteSubscriptionOnFinish=true
    effect: reaches_outside
    source: https://github.com/argoproj/argo-events/blob/master/pkg/eventsources/sources/gcppubsub/start.go

ties:
  # A bus refuses to go while one of these uses it.
  - kinds: [eventsources.argoproj.io, sensors.argoproj.io]
    tie: needs
    targets: [eventbus.argoproj.io]
    at: [spec.eventBusName]
    default: default
    source: https://github.com/argoproj/argo-events/blob/master/pkg/reconciler/eventbus/installer/installer.go
