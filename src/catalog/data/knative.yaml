finalizers:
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
