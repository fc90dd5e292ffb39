controllers:
  - name: the AWS Load Balancer Controller
    charts: [aws-load-balancer-controller]
    images: [aws-load-balancer-controller]
    ingress_controllers: [ingress.k8s.aws/alb]
    defines: ["*.elbv2.k8s.aws", "*.gateway.k8s.aws", "*.aga.k8s.aws"]
    kinds: [services, ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io]
    finalizers: [service.k8s.aws/*, ingress.k8s.aws/*, group.ingress.k8s.aws/*, gateway.k8s.aws/*, elbv2.k8s.aws/*, aga.k8s.aws/*]
    recipe: load_balancers
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/tree/main/helm/aws-load-balancer-controller

finalizers:
  - name: service.k8s.aws/resources
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancer, its target groups and security groups
    cloud_id: ['status.loadBalancer.ingress.*.hostname']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: ingress.k8s.aws/resources
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancer, its target groups and security groups
    cloud_id: ['status.loadBalancer.ingress.*.hostname']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: group.ingress.k8s.aws/*
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the group's load balancer, or this Ingress's rules and target groups in it
    cloud_id: ['status.loadBalancer.ingress.*.hostname']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: gateway.k8s.aws/alb
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancer, its target groups and security groups
    cloud_id: ['status.addresses.*.value']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: gateway.k8s.aws/nlb
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancer, its target groups and security groups
    cloud_id: ['status.addresses.*.value']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: gateway.k8s.aws/*
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancers of the Gateways that still use this class or configuration
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go
  - name: elbv2.k8s.aws/resources
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the registered targets and their security group rules
    cloud_id: ['spec.targetGroupARN']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/elbv2/targetgroupbinding_controller.go
  - name: aga.k8s.aws/resources
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the Global Accelerator
    cloud_id: ['status.acceleratorARN']
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/shared_constants/finalizers.go

kinds:
  - kinds: [targetgroupbindings.elbv2.k8s.aws]
    effect: frees_infrastructure
    cloud_ids: [{ type: target_group_arn, at: spec.targetGroupARN }]

ties:
  # https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/deploy/tracking/provider.go
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [ingresses.networking.k8s.io], label: ingress.k8s.aws/stack-name, namespace: ingress.k8s.aws/stack-namespace }
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [services], label: service.k8s.aws/stack-name, namespace: service.k8s.aws/stack-namespace }
  # The bindings of a group of Ingresses name only the group, so a Service that is kept keeps its own.
  - { kinds: ["targetgroupbindings.*"], tie: kept_with, targets: [services], at: [spec.serviceRef] }
