# Services and Ingresses, whichever controller serves them.

kinds:
  - kinds: [services, ingresses.networking.k8s.io]
    effect: frees_infrastructure
    cloud_ids:
      - { type: load_balancer_hostname, at: status.loadBalancer.ingress.*.hostname }
      - { type: load_balancer_address, at: status.loadBalancer.ingress.*.ip }

entry_points: [ingresses.networking.k8s.io]
addresses: ["status.loadBalancer.ingress.*.hostname", "status.loadBalancer.ingress.*.ip", "spec.externalIPs.*"]
dns_names: ["spec.rules.*.host"]

cloud_commands:
  # An address does not say whose it is.
  - type: load_balancer_address
    shapes: ["{a:number}.{b:number}.{c:number}.{d:number}"]
    commands:
      - gcloud compute forwarding-rules list --filter=IPAddress={id}
      - az network public-ip list --query [?ipAddress=='{id}'].id
    note: use the one for the cluster's cloud, in its project or subscription. `az` finds only a public address
    source: https://github.com/Azure/azure-cli/blob/dev/src/azure-cli/azure/cli/command_modules/network/aaz/latest/network/public_ip/_list.py

recipes:
  - name: load_balancers
    orders_kinds: true
    file: |
      description: Deletes Gateways, Ingresses and LoadBalancer Services, and waits for their target group bindings and network endpoint groups
      steps:
        # The AWS Load Balancer Controller before 3.0, and VPC Lattice's, keep a Gateway that has a route.
        # A route with a second parent may serve a Gateway that stays.
        - name: routes
          action: delete
          kinds: [httproutes.gateway.networking.k8s.io, grpcroutes.gateway.networking.k8s.io, tlsroutes.gateway.networking.k8s.io, tcproutes.gateway.networking.k8s.io, udproutes.gateway.networking.k8s.io]
          namespaces: ["*"]
          fields: spec.parentRefs.1=
          refers_to: gateways that wait for their routes
          via: spec.parentRefs.*
        # Gateways go before Services: some gateway controllers would recreate their LoadBalancer Service.
        - name: gateways
          action: delete
          kinds: [gateways.gateway.networking.k8s.io]
          namespaces: ["*"]
        - name: gateways that wait for their routes
          kinds: [gateways.gateway.networking.k8s.io]
          namespaces: ["*"]
          finalizers: [gateway.k8s.aws/alb, gateway.k8s.aws/nlb, gateway.k8s.aws/resources]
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
          kinds: [targetgroupbindings.elbv2.k8s.aws, targetgroupbindings.eks.amazonaws.com]
          namespaces: ["*"]
          terminating: true
        # A wait for what is terminating also takes the groups that their Service no longer lists, which GKE
        # collects every two minutes. It updates that list just after the Ingress has gone.
        - name: network endpoint groups
          kinds: [servicenetworkendpointgroups.networking.gke.io]
          namespaces: ["*"]
          terminating: true
          settle: 3s
