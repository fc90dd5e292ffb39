controllers:
  - name: Karpenter
    may_run_outside: true
    charts: [karpenter]
    defines: ["*.karpenter.sh", "*.karpenter.k8s.aws", "*.karpenter.azure.com"]
    kinds: [nodes]
    finalizers: [karpenter.sh/termination, karpenter.k8s.aws/termination, karpenter.azure.com/termination]
    recipe: karpenter
    source: https://github.com/aws/karpenter-provider-aws/tree/main/charts/karpenter

finalizers:
  - name: karpenter.sh/termination
    class: guarding
    owner: Karpenter
    leaks: the running instance
    cloud_id: ['status.providerID', 'spec.providerID']
    source: https://github.com/kubernetes-sigs/karpenter/blob/main/pkg/apis/v1/labels.go
  - name: karpenter.k8s.aws/termination
    class: guarding
    owner: Karpenter
    leaks: the instance profile and launch templates
    cloud_id: ['status.instanceProfile']
    source: https://github.com/aws/karpenter-provider-aws/blob/main/pkg/controllers/nodeclass/controller.go
  - name: karpenter.azure.com/termination
    class: guarding
    owner: Karpenter
    leaks: the instances of the NodeClaims that still use the class
    source: https://github.com/Azure/karpenter-provider-azure/blob/main/pkg/apis/v1beta1/labels.go

kinds:
  - kinds: [nodeclaims.karpenter.sh]
    effect: frees_infrastructure
    cloud_ids:
      - { type: instance, at: status.providerID }
      - { type: instance, at: spec.providerID }
  - kinds: [nodepools.karpenter.sh, ec2nodeclasses.karpenter.k8s.aws, aksnodeclasses.karpenter.azure.com]
    effect: frees_infrastructure

ties:
  # https://github.com/kubernetes-sigs/karpenter/tree/main/pkg/apis/v1
  - { kinds: [nodepools.karpenter.sh], tie: needs, targets: ["*nodeclasses.*"], at: [spec.template.spec.nodeClassRef] }
  - { kinds: [nodeclaims.karpenter.sh], tie: needs, targets: ["*nodeclasses.*"], at: [spec.nodeClassRef] }
  - { kinds: [nodeclaims.karpenter.sh], tie: made_by, targets: [nodepools.karpenter.sh], label: karpenter.sh/nodepool }
  # A drain never evicts such a pod: https://github.com/kubernetes-sigs/karpenter/blob/main/pkg/utils/pod/scheduling.go
  - { kinds: [pods], fields: metadata.annotations.karpenter\.sh/do-not-disrupt=true, tie: blocks, targets: [nodes], at: [spec.nodeName] }

holders: [nodepools.karpenter.sh]
node_kinds: [nodepools.karpenter.sh, nodeclaims.karpenter.sh, "*nodeclasses.*"]

recipes:
  - name: karpenter
    orders_kinds: true
    removes_nodes: true
    file: |
      description: Deletes Karpenter's NodePools, waits for their NodeClaims, then deletes the node classes
      steps:
        - name: node pools
          action: delete
          kinds: [nodepools.karpenter.sh]
          names: ["*"]
        # Also finds the claims of a pool that an earlier attempt deleted.
        - name: node claims
          kinds: [nodeclaims.karpenter.sh]
          names: ["*"]
          refers_to: node pools
          via: metadata.labels.karpenter\.sh/nodepool
        - name: node classes
          action: delete
          kinds: [ec2nodeclasses.karpenter.k8s.aws, aksnodeclasses.karpenter.azure.com]
          names: ["*"]
