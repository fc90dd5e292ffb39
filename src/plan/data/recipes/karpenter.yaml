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
