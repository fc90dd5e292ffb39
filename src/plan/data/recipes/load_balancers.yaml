description: Deletes Gateways, Ingresses and LoadBalancer Services, and waits for their target group bindings and network endpoint groups
steps:
  # Gateways go first: some gateway controllers would recreate their LoadBalancer Service.
  - name: gateways
    action: delete
    kinds: [gateways.gateway.networking.k8s.io]
    namespaces: ["*"]
  - name: ingresses
    action: delete
    kinds: [ingresses.networking.k8s.io]
    namespaces: ["*"]
  - name: services
    action: delete
    kinds: [services]
    namespaces: ["*"]
    fields: spec.type=LoadBalancer
  # The controller deletes its own bindings before it lets go of their Ingress or Service.
  # Any other binding was made by hand, and never goes.
  - name: target group bindings
    kinds: [targetgroupbindings.elbv2.k8s.aws]
    namespaces: ["*"]
    terminating: true
  # A wait for what is terminating also takes the groups that their Service no longer lists, which GKE
  # collects every two minutes. It updates that list just after the Ingress has gone.
  - name: network endpoint groups
    kinds: [servicenetworkendpointgroups.networking.gke.io]
    namespaces: ["*"]
    terminating: true
    settle: 3s
