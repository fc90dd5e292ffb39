controllers:
  - name: the VPC Lattice gateway controller
    charts: [aws-gateway-controller-chart]
    images: [aws-gateway-controller]
    defines: ["*.application-networking.k8s.aws"]
    kinds: [gateways.gateway.networking.k8s.io, httproutes.gateway.networking.k8s.io, grpcroutes.gateway.networking.k8s.io, tlsroutes.gateway.networking.k8s.io]
    finalizers:
      - gateway.k8s.aws/resources
      - "*route.k8s.aws/resources"
      - serviceexport.k8s.aws/resources
      - serviceimport.k8s.aws/resource
      - servicenetwork.k8s.aws/resources
      - accesslogpolicy.k8s.aws/resources
      - application-networking.k8s.aws/iam-auth-policy
      - vpcassociationpolicies.application-networking.k8s.aws/resources
    source: https://github.com/aws/aws-application-networking-k8s/tree/main/helm

finalizers:
  # The controller ignores a route whose Gateway is gone.
  - name: gateway.k8s.aws/resources
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the Lattice services of the routes that still use it
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/gateway_controller.go
  - name: "*route.k8s.aws/resources"
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the Lattice service and its target groups
    cloud_id: ['metadata.annotations.application-networking\.k8s\.aws/lattice-service-arn']
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/route_controller.go
  - name: serviceexport.k8s.aws/resources
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the Lattice target groups
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/serviceexport_controller.go
  - name: serviceimport.k8s.aws/resource
    class: harmless
    owner: the VPC Lattice gateway controller
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/serviceimport_controller.go
  - name: servicenetwork.k8s.aws/resources
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the service network
    cloud_id: ['status.serviceNetworkARN']
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/servicenetwork_controller.go
  - name: accesslogpolicy.k8s.aws/resources
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the access log subscription
    cloud_id: ['metadata.annotations.application-networking\.k8s\.aws/accessLogSubscription']
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/accesslogpolicy_controller.go
  - name: application-networking.k8s.aws/iam-auth-policy
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the auth policy of the Lattice service or service network
    cloud_id: ['metadata.annotations.application-networking\.k8s\.aws/iam-auth-policy-resource-id']
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/iamauthpolicy_controller.go
  - name: vpcassociationpolicies.application-networking.k8s.aws/resources
    class: guarding
    owner: the VPC Lattice gateway controller
    leaks: the VPC's association with the service network
    cloud_id: ['metadata.annotations.application-networking\.k8s\.aws/resourceArn']
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/vpcassociationpolicy_controller.go

kinds:
  - kinds: ["*routes.gateway.networking.k8s.io"]
    fields: metadata.finalizers.*~=*route.k8s.aws/resources
    effect: frees_infrastructure
    cloud_ids: [{ type: arn, at: 'metadata.annotations.application-networking\.k8s\.aws/lattice-service-arn' }]
  # Such a route is the way into other clusters.
  - kinds: ["*routes.gateway.networking.k8s.io"]
    fields: metadata.finalizers.*~=*route.k8s.aws/resources,spec.rules.*.backendRefs.*.kind=ServiceImport
    effect: reaches_outside
    holds_data: false
  - kinds:
      - serviceimports.application-networking.k8s.aws
      - accesslogpolicies.application-networking.k8s.aws
      - iamauthpolicies.application-networking.k8s.aws
    effect: frees_infrastructure
  # A Gateway stands for a service network, which others may share. Without the policy, its IAM check is switched off.
  - kinds: [accesslogpolicies.application-networking.k8s.aws, iamauthpolicies.application-networking.k8s.aws]
    fields: spec.targetRef.kind=Gateway
    effect: reaches_outside
    holds_data: false
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/deploy/lattice/iamauthpolicy_manager.go
  # Other clusters may route to an export, and the whole VPC uses an association.
  - kinds: [serviceexports.application-networking.k8s.aws, vpcassociationpolicies.application-networking.k8s.aws]
    effect: reaches_outside
    holds_data: false
  - kinds: [servicenetworks.application-networking.k8s.aws]
    effect: reaches_outside
    holds_data: false
    cloud_ids: [{ type: arn, at: status.serviceNetworkARN }]

ties:
  - kinds: ["*routes.gateway.networking.k8s.io"]
    fields: metadata.finalizers.*~=*route.k8s.aws/resources
    tie: needs
    targets: [gateways.gateway.networking.k8s.io]
    at: [spec.parentRefs.*]
  - kinds: ["*routes.gateway.networking.k8s.io"]
    fields: metadata.finalizers.*~=*route.k8s.aws/resources
    tie: needs
    targets: [serviceimports.application-networking.k8s.aws]
    at: [spec.rules.*.backendRefs.*]
  # A service is never left open or unlogged: its policies go after it, and stay if it does.
  - kinds: [accesslogpolicies.application-networking.k8s.aws, iamauthpolicies.application-networking.k8s.aws]
    tie: needed_by
    targets: ["*routes.gateway.networking.k8s.io", gateways.gateway.networking.k8s.io]
    at: [spec.targetRef]
  - kinds: [vpcassociationpolicies.application-networking.k8s.aws]
    tie: kept_with
    targets: [gateways.gateway.networking.k8s.io]
    at: [spec.targetRef]
  # A service network has its Gateway's name, and refuses to go before that.
  - kinds: [gateways.gateway.networking.k8s.io]
    fields: metadata.finalizers.*=gateway.k8s.aws/resources
    tie: needs
    targets: [servicenetworks.application-networking.k8s.aws]
    at: [metadata.name]
    source: https://github.com/aws/aws-application-networking-k8s/blob/main/pkg/controllers/servicenetwork_controller.go
  - kinds: [vpcassociationpolicies.application-networking.k8s.aws]
    tie: needs
    targets: [servicenetworks.application-networking.k8s.aws]
    at: [spec.targetRef.name]
