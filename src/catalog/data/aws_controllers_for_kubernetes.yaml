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
  - name: finalizers.services.k8s.aws/FieldExport
    class: harmless
    owner: the service's ACK controller
    source: https://github.com/aws-controllers-k8s/runtime/blob/main/pkg/runtime/field_export_reconciler.go

kinds:
  # Other clusters, and what they run on.
  - kinds:
      - clusters.eks.services.k8s.aws
      - nodegroups.eks.services.k8s.aws
      - fargateprofiles.eks.services.k8s.aws
      - addons.eks.services.k8s.aws
      - capabilities.eks.services.k8s.aws
    effect: out_of_bounds
    source: https://github.com/aws-controllers-k8s/eks-controller/tree/main/helm/crds
  - kinds: ["*.backup.services.k8s.aws"]
    effect: out_of_bounds
    source: https://github.com/aws-controllers-k8s/backup-controller/tree/main/helm/crds
  - kinds: [fieldexports.services.k8s.aws]
    effect: frees_infrastructure
  - kinds: ["*.*.services.k8s.aws"]
    effect: reaches_outside
    cloud_ids: [{ type: arn, at: status.ackResourceMetadata.arn }]
  - kinds:
      - "*.iam.services.k8s.aws"
      - securitygroups.ec2.services.k8s.aws
      - accessentries.eks.services.k8s.aws
      - podidentityassociations.eks.services.k8s.aws
      - recordsets.route53.services.k8s.aws
      - healthchecks.route53.services.k8s.aws
    effect: reaches_outside
    holds_data: false
    source: https://github.com/aws-controllers-k8s
