finalizers:
  - name: finalizers.*.services.k8s.aws/*
    class: guarding
    owner: the service's ACK controller
    leaks: the AWS resource
    cloud_id: ['status.ackResourceMetadata.arn']
    # https://github.com/aws-controllers-k8s/runtime/blob/main/pkg/runtime/reconciler.go
    leaks_if_deleted:
      - fields: metadata.annotations.services\.k8s\.aws/deletion-policy!=
        unless: [metadata.annotations.services\.k8s\.aws/deletion-policy=delete]
        inherits: {services.k8s.aws/deletion-policy: '{group}/deletion-policy'}
        leaks: the AWS resource, since its deletion policy retains it
      - fields: metadata.annotations.services\.k8s\.aws/read-only=true
        leaks: the AWS resource, since it is marked read-only
    source: https://github.com/aws-controllers-k8s/code-generator/blob/main/templates/pkg/resource/descriptor.go.tpl

kinds:
  # Other clusters.
  - kinds: [clusters.eks.services.k8s.aws]
    effect: out_of_bounds
  - kinds: ["*.services.k8s.aws"]
    effect: reaches_outside
    cloud_ids: [{ type: arn, at: status.ackResourceMetadata.arn }]
