kinds:
  # The ARNs in its status are those of its Ingress's load balancer, and stand for nothing of its own.
  - kinds: [rollouts.argoproj.io]
    fields: status.alb.loadBalancer.arn!=
    unless: ["metadata.finalizers.*!="]
    effect: frees_infrastructure
    source: https://github.com/argoproj/argo-rollouts/blob/master/pkg/apis/rollouts/v1alpha1/types.go
