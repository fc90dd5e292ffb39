controllers:
  - name: the AWS Load Balancer Controller
    charts: [aws-load-balancer-controller]
    images: [aws-load-balancer-controller]
    ingress_controllers: [ingress.k8s.aws/alb]
    defines: ["*.elbv2.k8s.aws", "*.gateway.k8s.aws", "*.aga.k8s.aws"]
    kinds: [services, ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io, gatewayclasses.gateway.networking.k8s.io]
    # `gateway.k8s.aws/resources` is VPC Lattice's.
    finalizers:
      - service.k8s.aws/*
      - ingress.k8s.aws/*
      - group.ingress.k8s.aws/*
      - gateway.k8s.aws/alb
      - gateway.k8s.aws/nlb
      - gateway.k8s.aws/gatewayclass
      - gateway.k8s.aws/*configurations
      - elbv2.k8s.aws/*
      - aga.k8s.aws/*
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
  - name: gateway.k8s.aws/gatewayclass
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancers of the Gateways that still use this class
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/gateway/gateway_class_controller.go
  - name: gateway.k8s.aws/*configurations
    class: guarding
    owner: AWS Load Balancer Controller
    leaks: the load balancers of the Gateways that still use this configuration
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
  - kinds: ["*configurations.gateway.k8s.aws"]
    effect: frees_infrastructure
  - kinds: [gatewayclasses.gateway.networking.k8s.io]
    fields: metadata.finalizers.*=gateway.k8s.aws/gatewayclass
    effect: frees_infrastructure
  - kinds: [globalaccelerators.aga.k8s.aws]
    effect: frees_infrastructure
    cloud_ids: [{ type: arn, at: status.acceleratorARN }]
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/aga/globalaccelerator_controller.go
  # An endpoint that is given by its ID may be anywhere.
  - kinds: [globalaccelerators.aga.k8s.aws]
    fields: spec.listeners.*.endpointGroups.*.endpoints.*.type=EndpointID
    effect: reaches_outside
    holds_data: false
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/apis/aga/v1beta1/globalaccelerator_types.go

ties:
  # https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/deploy/tracking/provider.go
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [ingresses.networking.k8s.io], label: ingress.k8s.aws/stack-name, namespace: ingress.k8s.aws/stack-namespace }
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [services], label: service.k8s.aws/stack-name, namespace: service.k8s.aws/stack-namespace }
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [gateways.gateway.networking.k8s.io], label: gateway.k8s.aws.alb/stack-name, namespace: gateway.k8s.aws.alb/stack-namespace }
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [gateways.gateway.networking.k8s.io], label: gateway.k8s.aws.nlb/stack-name, namespace: gateway.k8s.aws.nlb/stack-namespace }
  # The bindings of a group of Ingresses name only the group, so a Service that is kept keeps its own.
  - { kinds: ["targetgroupbindings.*"], tie: kept_with, targets: [services], at: [spec.serviceRef] }
  - kinds: [globalaccelerators.aga.k8s.aws]
    tie: needs
    targets: [services, ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io]
    at: [spec.listeners.*.endpointGroups.*.endpoints.*]
  # The controller reads a Gateway's configurations even to delete it, and holds each while it is in use.
  - kinds: [gateways.gateway.networking.k8s.io, gatewayclasses.gateway.networking.k8s.io]
    tie: needs
    targets: [loadbalancerconfigurations.gateway.k8s.aws]
    at: [spec.infrastructure.parametersRef, spec.parametersRef]
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/gateway/loadbalancer_configuration_controller.go
  - kinds: [loadbalancerconfigurations.gateway.k8s.aws]
    tie: needs
    targets: [targetgroupconfigurations.gateway.k8s.aws]
    at: [spec.defaultTargetGroupConfiguration]
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/gateway/targetgroup_configuration_controller.go
  - { kinds: [targetgroupconfigurations.gateway.k8s.aws], tie: kept_with, targets: [services], at: [spec.targetReference] }
  # Any route that names it holds it, with or without a Gateway.
  - kinds: ["*routes.gateway.networking.k8s.io"]
    tie: needs
    targets: [listenerruleconfigurations.gateway.k8s.aws]
    at: [spec.rules.*.filters.*.extensionRef]
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/controllers/gateway/listenerrule_configuration_controller.go
  - kinds: ["*routes.gateway.networking.k8s.io"]
    tie: blocks
    targets: [listenerruleconfigurations.gateway.k8s.aws]
    at: [spec.rules.*.filters.*.extensionRef]

refusals:
  - kinds: [ingresses.networking.k8s.io]
    fields: metadata.finalizers.*~=*ingress.k8s.aws/*,metadata.annotations.alb\.ingress\.kubernetes\.io/load-balancer-attributes~=*deletion_protection.enabled=true*
    remedy: set deletion_protection.enabled=false in the annotation alb.ingress.kubernetes.io/load-balancer-attributes
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/ingress/model_builder.go
  - kinds: [services]
    fields: metadata.finalizers.*=service.k8s.aws/resources,metadata.annotations.service\.beta\.kubernetes\.io/aws-load-balancer-attributes~=*deletion_protection.enabled=true*
    remedy: set deletion_protection.enabled=false in the annotation service.beta.kubernetes.io/aws-load-balancer-attributes
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/service/model_builder.go
  # An attribute is matched as JSON, so that the key and the value are of the same one.
  - kinds: [loadbalancerconfigurations.gateway.k8s.aws]
    fields: spec.loadBalancerAttributes.*~=*"deletion_protection.enabled"*"true"*
    remedy: set deletion_protection.enabled to "false" in spec.loadBalancerAttributes
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/gateway/model/base_model_builder.go
