# Kubernetes' own controllers and kinds.

controllers:
  # No Helm release is one of these, whatever its roles allow.
  - name: Kubernetes
    part_of_kubernetes: true
    finalizers:
      - foregroundDeletion
      - orphan
      - kubernetes
      - kubernetes.io/*
      - customresourcecleanup.apiextensions.k8s.io
      - batch.kubernetes.io/job-tracking
      - service.kubernetes.io/load-balancer-cleanup
      - resource.kubernetes.io/delete-protection
      - scheduling.k8s.io/podgroup-protection

finalizers:
  - name: foregroundDeletion
    class: structural
    owner: the garbage collector
    source: https://github.com/kubernetes/apimachinery/blob/master/pkg/apis/meta/v1/types.go
  - name: orphan
    class: structural
    owner: the garbage collector
    source: https://github.com/kubernetes/apimachinery/blob/master/pkg/apis/meta/v1/types.go
  - name: customresourcecleanup.apiextensions.k8s.io
    class: structural
    owner: the API server
    source: https://github.com/kubernetes/apiextensions-apiserver/blob/master/pkg/apis/apiextensions/v1/types.go
  - name: kubernetes
    class: structural
    owner: the namespace controller
    source: https://github.com/kubernetes/api/blob/master/core/v1/types.go
  - name: batch.kubernetes.io/job-tracking
    class: harmless
    owner: the Job controller
    source: https://github.com/kubernetes/api/blob/master/batch/v1/types.go
  - name: service.kubernetes.io/load-balancer-cleanup
    class: guarding
    owner: the cloud controller manager
    leaks: the load balancer, its address and its firewall rules
    cloud_id: ['status.loadBalancer.ingress.*.hostname', 'status.loadBalancer.ingress.*.ip']
    source: https://github.com/kubernetes/cloud-provider/blob/master/service/helpers/helper.go
  - name: resource.kubernetes.io/delete-protection
    class: guarding
    owner: the ResourceClaim controller
    leaks: a device that is still prepared for a pod
    cloud_id: ['status.allocation.devices.results.*.device']
    source: https://github.com/kubernetes/api/blob/master/resource/v1/types.go
  - name: scheduling.k8s.io/podgroup-protection
    class: structural
    owner: the PodGroup protection controller
    source: https://github.com/kubernetes/kubernetes/tree/master/pkg/controller/scheduling/podgroupprotection
  - name: kubernetes.io/vac-protection
    class: structural
    owner: the VolumeAttributesClass protection controller
    source: https://github.com/kubernetes/kubernetes/blob/master/pkg/volume/util/finalizer.go
  - name: networking.k8s.io/service-cidr-finalizer
    class: structural
    owner: the ServiceCIDR controller
    source: https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/servicecidrs/servicecidrs_controller.go

kinds:
  - kinds: [nodes]
    effect: frees_infrastructure
    cloud_ids:
      - { type: instance, at: status.providerID }
      - { type: instance, at: spec.providerID }

ties:
  - { kinds: [pods], tie: needs, targets: [nodes], at: [spec.nodeName] }
  - { kinds: [pods], tie: needs, targets: [serviceaccounts], at: [spec.serviceAccountName] }
  - { kinds: [pods], tie: needs, targets: [persistentvolumeclaims], at: [spec.volumes.*.persistentVolumeClaim.claimName] }
  - kinds: [pods]
    tie: needs
    targets: [secrets]
    at: [spec.volumes.*.secret.secretName, spec.containers.*.envFrom.*.secretRef, spec.containers.*.env.*.valueFrom.secretKeyRef]
  - { kinds: ["*rolebindings.rbac.authorization.k8s.io"], tie: needed_by, targets: [serviceaccounts], at: [subjects.*] }
  - { kinds: ["*rolebindings.rbac.authorization.k8s.io"], tie: needs, targets: ["*roles.rbac.authorization.k8s.io"], at: [roleRef] }
  - { kinds: [endpointslices.discovery.k8s.io], tie: needs, targets: [pods], at: [endpoints.*.targetRef] }
  - kinds: [ingresses.networking.k8s.io]
    tie: needs
    targets: [services]
    at: [spec.defaultBackend.service, spec.rules.*.http.paths.*.backend.service]

in_use_finalizers: [networking.k8s.io/service-cidr-finalizer]
node_kinds: [nodes]
network_images: [coredns, "k8s-dns-*", kube-proxy]
vendor_labels: [addonmanager.kubernetes.io/mode]
free_kinds:
  - ConfigMap
  - Endpoints
  - Namespace
  - Pod
  - Secret
  - ServiceAccount
  - "*.admissionregistration.k8s.io"
  - "*.apiextensions.k8s.io"
  - "*.apiregistration.k8s.io"
  - "*.apps"
  - "*.batch"
  - "*.rbac.authorization.k8s.io"
