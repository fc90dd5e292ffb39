controllers:
  - name: EKS Auto Mode
    finalizers: [eks.amazonaws.com/*, "*.eks.amazonaws.com/*"]
    recipe: load_balancers

finalizers:
  - name: eks.amazonaws.com/termination
    class: guarding
    owner: EKS Auto Mode
    leaks: the instances of the NodeClaims that still use the class
  - name: service.eks.amazonaws.com/resources
    class: guarding
    owner: EKS Auto Mode
    leaks: the load balancer, its target groups and security groups
    cloud_id: ['status.loadBalancer.ingress.*.hostname']
  - name: group.ingress.eks.amazonaws.com/*
    class: guarding
    owner: EKS Auto Mode
    leaks: the group's load balancer, or this Ingress's rules and target groups in it
    cloud_id: ['status.loadBalancer.ingress.*.hostname']

kinds:
  - kinds: [targetgroupbindings.eks.amazonaws.com]
    effect: frees_infrastructure
    cloud_ids: [{ type: target_group_arn, at: spec.targetGroupARN }]
  # The controller is closed, and nothing shows that it spares a target group that someone else made or shares.
  # Its open counterpart names its own groups `k8s-…`.
  - kinds: [targetgroupbindings.eks.amazonaws.com]
    unless: ["spec.targetGroupARN~=*:targetgroup/k8s-*,spec.multiClusterTargetGroup!=true"]
    effect: reaches_outside
    holds_data: false
  - kinds: [nodeclasses.eks.amazonaws.com]
    effect: frees_infrastructure

vendor_drivers: ["*.csi.eks.amazonaws.com"]
