# What each known finalizer stands for. docs/guides/catalog.md describes the fields.
finalizers:

# Kubernetes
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
- name: gateway-exists-finalizer.gateway.networking.k8s.io
  class: guarding
  owner: the GatewayClass's controller
  leaks: the load balancers of the Gateways that still use the class
  source: https://github.com/kubernetes-sigs/gateway-api/blob/main/apis/v1/gatewayclass_types.go

# Storage
- name: kubernetes.io/pvc-protection
  class: guarding
  owner: the claim protection controller
  leaks: the claim's volume
  cloud_id: ['spec.volumeName']
  source: https://github.com/kubernetes/kubernetes/blob/master/pkg/volume/util/finalizer.go
- name: kubernetes.io/pv-protection
  class: guarding
  owner: the volume protection controller
  leaks: the disk
  cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
  source: https://github.com/kubernetes/kubernetes/blob/master/pkg/volume/util/finalizer.go
- name: kubernetes.io/pv-controller
  class: guarding
  owner: the persistent volume controller
  leaks: the disk
  cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
  source: https://github.com/kubernetes/component-helpers/blob/master/storage/volume/pv_helpers.go
- name: external-provisioner.volume.kubernetes.io/finalizer
  class: guarding
  owner: the CSI driver's provisioner
  leaks: the disk
  cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
  source: https://github.com/kubernetes/component-helpers/blob/master/storage/volume/pv_helpers.go
- name: external-attacher/*
  class: guarding
  owner: the CSI driver's attacher
  leaks: the disk's attachment to its node
  cloud_id: ['spec.csi.volumeHandle', 'spec.source.persistentVolumeName']
  source: https://github.com/kubernetes-csi/external-attacher/blob/master/pkg/controller/util.go
- name: snapshot.storage.kubernetes.io/pvc-as-source-protection
  class: guarding
  owner: the snapshot controller
  leaks: an unfinished snapshot of the claim
  cloud_id: ['spec.volumeName']
  source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go
- name: snapshot.storage.kubernetes.io/*
  class: guarding
  owner: the snapshot controller
  leaks: the disk snapshot
  cloud_id: ['status.snapshotHandle', 'status.boundVolumeSnapshotContentName']
  source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go
- name: groupsnapshot.storage.kubernetes.io/*
  class: guarding
  owner: the snapshot controller
  leaks: the group of disk snapshots
  cloud_id: ['status.volumeGroupSnapshotHandle']
  source: https://github.com/kubernetes-csi/external-snapshotter/blob/master/pkg/utils/util.go

# AWS Load Balancer Controller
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

# GKE
- name: networking.gke.io/ingress-finalizer*
  class: guarding
  owner: the GKE Ingress controller
  leaks: the forwarding rules, backend services, health checks and firewall rules
  cloud_id: ['status.loadBalancer.ingress.*.ip']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
- name: gke.networking.io/l4-ilb-v*
  class: guarding
  owner: the GKE load balancer controller
  leaks: the forwarding rules, backend services, health checks and firewall rules
  cloud_id: ['status.loadBalancer.ingress.*.ip']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
- name: gke.networking.io/l4-netlb-v*
  class: guarding
  owner: the GKE load balancer controller
  leaks: the forwarding rules, backend services, health checks and firewall rules
  cloud_id: ['status.loadBalancer.ingress.*.ip']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
- name: networking.gke.io/neg-finalizer
  class: guarding
  owner: the GKE NEG controller
  leaks: the network endpoint groups
  cloud_id: ['status.networkEndpointGroups.*.selfLink']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/utils/common/finalizer.go
- name: networking.gke.io/service-attachment-finalizer
  class: guarding
  owner: the GKE Private Service Connect controller
  leaks: the service attachment
  cloud_id: ['status.serviceAttachmentURL']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/psc/controller.go
- name: gateway.finalizer.networking.gke.io
  class: guarding
  owner: the GKE Gateway controller
  leaks: the forwarding rules, URL maps, backend services and health checks
  cloud_id: ['status.addresses.*.value']
- name: networking.gke.io/negbinding-cleanup
  class: guarding
  owner: the GKE NEG controller
  leaks: this Service's endpoints in the network endpoint groups
  cloud_id: ['status.networkEndpointGroups.*.resourceURL']
  source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/neg/negbinding_manager.go

# Karpenter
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

# Argo CD
- name: resources-finalizer.argocd.argoproj.io*
  class: guarding
  owner: the Argo CD application controller
  leaks: everything that it deployed, which may be in another cluster
  cloud_id: ['spec.destination.server', 'spec.destination.name']
  source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
- name: pre-delete-finalizer.argocd.argoproj.io*
  class: guarding
  owner: the Argo CD application controller
  leaks: whatever its PreDelete hooks clean up
  cloud_id: ['spec.destination.server', 'spec.destination.name']
  source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
- name: post-delete-finalizer.argocd.argoproj.io*
  class: guarding
  owner: the Argo CD application controller
  leaks: whatever its PostDelete hooks clean up
  cloud_id: ['spec.destination.server', 'spec.destination.name']
  source: https://github.com/argoproj/argo-cd/blob/master/pkg/apis/application/v1alpha1/application_defaults.go
- name: argocd.argoproj.io/hook-finalizer
  class: harmless
  owner: the Argo CD application controller
  source: https://github.com/argoproj/argo-cd/blob/master/gitops-engine/pkg/sync/hook/hook.go

# Flux
- name: finalizers.fluxcd.io
  class: guarding
  owner: Flux
  leaks: everything that it installed, which may be in another cluster
  cloud_id: ['status.history.*.name']
  # https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go
  leaks_if_deleted:
    - fields: spec.suspend=true
      leaks: everything that it installed, since Flux does not clean up after a suspended object
      spares_what_it_applied: true
    - fields: spec.deletionPolicy=Orphan
      leaks: everything that it applied, since its deletion policy is Orphan
    - fields: spec.prune=false
      unless: [spec.deletionPolicy=Delete, spec.deletionPolicy=WaitForTermination]
      leaks: everything that it applied, since it does not prune
  source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go
- name: fluxcd.controlplane.io/finalizer
  class: guarding
  owner: Flux Operator
  leaks: everything that it installed
  leaks_if_deleted:
    - fields: metadata.annotations.fluxcd\.controlplane\.io/reconcile=disabled
      leaks: everything that it installed, since its reconciliation is disabled
  source: https://github.com/controlplaneio-fluxcd/flux-operator/blob/main/api/v1/common_types.go

# Crossplane
- name: finalizer.managedresource.crossplane.io
  class: guarding
  owner: the Crossplane provider
  leaks: the external resource
  cloud_id: ['metadata.annotations.crossplane\.io/external-name', 'status.atProvider.arn']
  # https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/managed/policies.go
  leaks_if_deleted:
    - fields: spec.deletionPolicy=Orphan
      unless: [spec.managementPolicies.*=Delete]
      leaks: the external resource, since its deletion policy is Orphan
    - fields: spec.managementPolicies.*!=
      unless: [spec.managementPolicies.*=Delete, spec.managementPolicies.*=*]
      leaks: the external resource, since its management policies leave out Delete
  source: https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/managed/reconciler.go
- name: in-use.crossplane.io
  class: guarding
  owner: the Crossplane provider
  leaks: the external resources that still need these credentials to be deleted
  source: https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/providerconfig/reconciler.go
- name: finalizer.providerconfigusage.crossplane.io
  class: guarding
  owner: the Crossplane provider
  leaks: the external resource, if its credentials go first
  cloud_id: ['resourceRef.name']
  source: https://github.com/crossplane/crossplane-runtime/blob/34d7896ced5301d71a96655b1dffcba64ebc9ec4/pkg/resource/providerconfig.go
- name: finalizer.apiextensions.crossplane.io
  class: guarding
  owner: Crossplane
  leaks: the claim's composite and its external resources
  cloud_id: ['spec.resourceRef.name']
  takes_along: [spec.resourceRef]
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/claim/reconciler.go
- name: composite.apiextensions.crossplane.io
  class: guarding
  owner: Crossplane
  leaks: the composite's external resources
  takes_along: ['spec.resourceRefs.*', 'spec.crossplane.resourceRefs.*']
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/composite/reconciler.go
- name: usage.apiextensions.crossplane.io
  class: guarding
  owner: Crossplane
  leaks: an external resource that is deleted while another still uses it
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/protection/usage/reconciler.go
- name: defined.apiextensions.crossplane.io
  class: guarding
  owner: Crossplane
  leaks: the external resources of the composites of this type
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/definition/reconciler.go
- name: offered.apiextensions.crossplane.io
  class: guarding
  owner: Crossplane
  leaks: the external resources of the claims of this type
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/offered/reconciler.go
- name: revision.pkg.crossplane.io
  class: harmless
  owner: Crossplane
  leaks: the package's entry in Crossplane's lock
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/pkg/revision/reconciler.go
- name: lock.pkg.crossplane.io
  class: harmless
  owner: Crossplane
  source: https://github.com/crossplane/crossplane/blob/main/internal/controller/pkg/resolver/reconciler.go

# Config Connector and AWS Controllers for Kubernetes
- name: cnrm.cloud.google.com/finalizer
  class: guarding
  owner: Config Connector
  leaks: the Google Cloud resource
  cloud_id: ['status.selfLink', 'spec.resourceID']
  leaks_if_deleted:
    - fields: metadata.annotations.cnrm\.cloud\.google\.com/deletion-policy=abandon
      leaks: the Google Cloud resource, since its deletion policy is abandon
  source: https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/master/pkg/k8s/constants.go
- name: cnrm.cloud.google.com/deletion-defender
  class: guarding
  owner: Config Connector
  leaks: the Google Cloud resource
  cloud_id: ['status.selfLink', 'spec.resourceID']
  source: https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/master/pkg/k8s/constants.go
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

# Kueue
- name: kueue.x-k8s.io/resource-in-use
  class: harmless
  owner: Kueue
  source: https://github.com/kubernetes-sigs/kueue/blob/main/apis/kueue/v1beta2/constants.go
- name: kueue.x-k8s.io/managed
  class: harmless
  owner: Kueue
  source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/jobs/pod/constants/constants.go

# KEDA
- name: finalizer.keda.sh
  class: harmless
  owner: KEDA
  source: https://github.com/kedacore/keda/blob/main/controllers/keda/scaledobject_finalizer.go

# cert-manager
- name: acme.cert-manager.io/finalizer
  class: harmless
  owner: cert-manager
  leaks: the TXT record of a DNS-01 challenge
  cloud_id: ['spec.dnsName']
  source: https://github.com/cert-manager/cert-manager/blob/master/pkg/apis/acme/v1/const.go
- name: finalizer.acme.cert-manager.io
  class: harmless
  owner: cert-manager
  leaks: the TXT record of a DNS-01 challenge
  cloud_id: ['spec.dnsName']
  source: https://github.com/cert-manager/cert-manager/blob/master/pkg/apis/acme/v1/const.go

# Rook and Longhorn
- name: ceph.rook.io/disaster-protection
  class: guarding
  owner: the Rook operator
  leaks: the Ceph data on the hosts, without the monitors' keys and addresses that recover it
  source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/controller/cluster_info.go
- name: '*.ceph.rook.io'
  class: guarding
  owner: the Rook operator
  leaks: the Ceph data on the hosts' disks
  cloud_id: ['spec.dataDirHostPath']
  source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/controller/finalizer.go
- name: longhorn.io
  class: guarding
  owner: the Longhorn manager
  leaks: the replicas' data on the hosts, and attached devices
  source: https://github.com/longhorn/longhorn-manager/blob/master/controller/controller_manager.go

# Calico
- name: tigera.io/operator-cleanup
  class: guarding
  owner: the Tigera operator
  leaks: Calico's configuration on the nodes; pods may be unable to start or stop
  source: https://github.com/tigera/operator/blob/master/pkg/render/finalizers.go
- name: operator.tigera.io/*
  class: guarding
  owner: the Tigera operator
  leaks: Calico's configuration on the nodes; pods may be unable to start or stop
  source: https://github.com/tigera/operator/blob/master/pkg/render/finalizers.go
- name: tigera.io/cni-protector
  class: guarding
  owner: the Tigera operator
  leaks: pods that cannot stop, since the network plugin loses its permissions
  source: https://github.com/tigera/operator/blob/master/pkg/render/node.go

# Istio and Kyverno
- name: istio-finalizer.install.istio.io
  class: guarding
  owner: the in-cluster Istio operator
  leaks: the control plane, and the gateways with their load balancers
  source: https://github.com/istio/istio/issues/25947
- name: kyverno.io/*webhooks
  class: guarding
  owner: Kyverno
  leaks: webhook configurations with no backend, which can refuse every write
  source: https://github.com/kyverno/kyverno/issues/11592

# Open Cluster Management
- name: policy.open-cluster-management.io/delete-related-objects
  class: guarding
  owner: the configuration policy controller
  leaks: the objects that the policy created
  source: https://github.com/open-cluster-management-io/config-policy-controller/blob/main/controllers/configurationpolicy_controller.go

# EKS Auto Mode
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

# xpk
- name: accelerator.gke.io/slice
  class: guarding
  owner: xpk's slice controller
  leaks: the Workload's TPU slices
  source: https://github.com/AI-Hypercomputer/xpk/blob/slice-main/slice/internal/controller/workload_controller.go

# AWS VPC resource controller
- name: networking.k8s.aws/resource-cleanup
  class: guarding
  owner: the VPC resource controller
  leaks: the instance's detached network interfaces
  cloud_id: ['spec.tags.node\.k8s\.amazonaws\.com/instance_id']
  source: https://github.com/aws/amazon-vpc-resource-controller-k8s/blob/master/pkg/config/type.go

# Azure Service Operator
- name: serviceoperator.azure.com/finalizer
  class: guarding
  owner: Azure Service Operator
  leaks: the Azure resource
  cloud_id: ['metadata.annotations.serviceoperator\.azure\.com/resource-id']
  # https://github.com/Azure/azure-service-operator/blob/main/v2/pkg/common/annotations/reconcile_policy.go
  leaks_if_deleted:
    - fields: metadata.annotations.serviceoperator\.azure\.com/reconcile-policy=detach-on-delete
      inherits: {serviceoperator.azure.com/reconcile-policy: serviceoperator.azure.com/reconcile-policy}
      leaks: the Azure resource, since its reconcile policy is detach-on-delete
    - fields: metadata.annotations.serviceoperator\.azure\.com/reconcile-policy=skip
      inherits: {serviceoperator.azure.com/reconcile-policy: serviceoperator.azure.com/reconcile-policy}
      leaks: the Azure resource, since its reconcile policy is skip
  source: https://github.com/Azure/azure-service-operator/blob/07d6026bfee38670e3b8dab9f01deb8ff9275fd7/v2/internal/controllers/edge_case_test.go

# Cluster API
- name: cluster.cluster.x-k8s.io
  class: guarding
  owner: Cluster API
  leaks: the cluster's machines, network and load balancers
  cloud_id: ['spec.controlPlaneEndpoint.host']
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/cluster_types.go
- name: machine.cluster.x-k8s.io
  class: guarding
  owner: Cluster API
  leaks: the instance and its Node
  cloud_id: ['spec.providerID']
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machine_types.go
- name: machinepool.cluster.x-k8s.io
  class: guarding
  owner: Cluster API
  leaks: the pool's instances and their Nodes
  cloud_id: ['spec.providerIDList.*']
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machinepool_types.go
- name: cluster.x-k8s.io/machineset
  class: guarding
  owner: Cluster API
  leaks: the instances of its Machines
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machineset_types.go
- name: cluster.x-k8s.io/machinedeployment
  class: guarding
  owner: Cluster API
  leaks: the instances of its Machines
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machinedeployment_types.go
- name: kubeadm.controlplane.cluster.x-k8s.io
  class: guarding
  owner: the kubeadm control plane controller
  leaks: the control plane's instances
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/controlplane/kubeadm/v1beta2/kubeadm_control_plane_types.go
- name: addons.cluster.x-k8s.io
  class: guarding
  owner: Cluster API
  leaks: the set's entries in ClusterResourceSetBindings
  source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/addons/v1beta2/clusterresourceset_types.go

# CSI provisioner
- name: provisioner.storage.kubernetes.io/cloning-protection
  class: guarding
  owner: the CSI driver's provisioner
  leaks: an unfinished clone of the claim
  cloud_id: ['spec.volumeName']
  source: https://github.com/kubernetes-csi/external-provisioner/blob/master/pkg/controller/controller.go
- name: provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection
  class: guarding
  owner: the CSI driver's provisioner
  leaks: a volume that is still being restored from the snapshot
  source: https://github.com/kubernetes-csi/external-provisioner/blob/master/pkg/controller/controller.go

# External Secrets
- name: pushsecret.externalsecrets.io/finalizer
  class: guarding
  owner: External Secrets Operator
  leaks: the secrets that it pushed to the provider
  cloud_id: ['spec.data.*.match.remoteRef.remoteKey']
  source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/pushsecret/pushsecret_controller.go
- name: secretstore.externalsecrets.io/finalizer
  class: guarding
  owner: External Secrets Operator
  leaks: the pushed secrets that still need this store to be deleted
  source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/secretstore/common.go
- name: generatorstate.externalsecrets.io/finalizer
  class: guarding
  owner: External Secrets Operator
  leaks: what the generator created at its provider, such as a credential
  source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/generatorstate/generatorstate_controller.go
- name: externalsecrets.external-secrets.io/externalsecret-cleanup
  class: guarding
  owner: External Secrets Operator
  leaks: the Secret or other object that it wrote, if its deletion policy is Delete
  source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/externalsecret/externalsecret_controller.go
- name: externalsecrets.external-secrets.io/clusterexternalsecret-cleanup
  class: guarding
  owner: External Secrets Operator
  leaks: its ExternalSecrets, and its finalizers on their namespaces
  source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go

# KubeRay
- name: ray.io/rayjob-finalizer
  class: guarding
  owner: the KubeRay operator
  leaks: the job, still running on its Ray cluster
  source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go
- name: ray.io/rayservice-finalizer
  class: guarding
  owner: the KubeRay operator
  leaks: the service's Ray clusters
  source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go
- name: ray.io/gcs-ft-redis-cleanup-finalizer
  class: guarding
  owner: the KubeRay operator
  leaks: the Ray cluster's data in Redis
  cloud_id: ['spec.gcsFaultToleranceOptions.externalStorageNamespace', 'metadata.annotations.ray\.io/external-storage-namespace']
  source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go

# NVIDIA DRA driver
- name: resource.nvidia.com/computeDomain
  class: guarding
  owner: the NVIDIA ComputeDomain controller
  leaks: the domain's DaemonSet, ResourceClaimTemplates and node labels
  source: https://github.com/NVIDIA/k8s-dra-driver-gpu/blob/main/cmd/compute-domain-controller/computedomain.go

# CloudNativePG
- name: cnpg.io/deleteDatabase
  class: guarding
  owner: the CloudNativePG instance manager
  leaks: the database in PostgreSQL
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
- name: cnpg.io/deletePublication
  class: guarding
  owner: the CloudNativePG instance manager
  leaks: the publication in PostgreSQL
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
- name: cnpg.io/deleteSubscription
  class: guarding
  owner: the CloudNativePG instance manager
  leaks: the subscription in PostgreSQL, and its replication slot on the publisher
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
- name: cnpg.io/deleteRole
  class: guarding
  owner: the CloudNativePG instance manager
  leaks: the role in PostgreSQL
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
- name: cnpg.io/cleanupPlugin
  class: guarding
  owner: the CloudNativePG operator
  leaks: the plugin's registration in the running operator
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go

# Strimzi
- name: strimzi.io/topic-operator
  class: guarding
  owner: the Strimzi Topic Operator
  leaks: the Kafka topic and its data
  cloud_id: ['status.topicName']
  source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/topic-operator/src/main/java/io/strimzi/operator/topic/KubernetesHandler.java
- name: strimzi.io/auto-rebalancing
  class: guarding
  owner: the Strimzi Cluster Operator
  leaks: an unfinished rebalance of the Kafka cluster
  source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/cluster-operator/src/main/java/io/strimzi/operator/cluster/operator/assembly/KafkaAutoRebalancingReconciler.java

# Velero
- name: restores.velero.io/external-resources-finalizer
  class: guarding
  owner: Velero
  leaks: the restore's files in object storage
  source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/restore_controller.go
- name: velero.io/data-upload-download-finalizer
  class: guarding
  owner: Velero's node agent
  leaks: an unfinished transfer, with its pod, temporary volumes and snapshots
  source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/data_upload_controller.go
- name: velero.io/pod-volume-finalizer
  class: guarding
  owner: Velero's node agent
  leaks: an unfinished backup or restore of the volume, with its pod and cache volume
  source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/pod_volume_backup_controller.go

# Rancher
- name: wrangler.cattle.io/*
  class: guarding
  owner: a controller of Rancher, Fleet, K3s or a related project
  leaks: whatever the controller that it names cleans up, which may be machines or another cluster
  source: https://github.com/rancher/wrangler/blob/1e956f16a515cfcb8369c26ace44c154687ceb82/pkg/generic/remove.go
- name: controller.cattle.io/*
  class: guarding
  owner: Rancher
  leaks: whatever the controller that it names cleans up, which may be machines or another cluster
  source: https://github.com/rancher/norman/blob/main/lifecycle/object.go
- name: clusterscoped.controller.cattle.io/*
  class: guarding
  owner: Rancher
  leaks: whatever the controller that it names cleans up in a downstream cluster
  source: https://github.com/rancher/norman/blob/main/lifecycle/object.go

# Operator Lifecycle Manager
- name: operators.coreos.com/csv-cleanup
  class: guarding
  owner: Operator Lifecycle Manager
  leaks: the operator's ClusterRoles, their bindings, and webhook configurations with no backend
  source: https://github.com/operator-framework/operator-lifecycle-manager/blob/master/pkg/controller/operators/olm/operator.go

# Knative
- name: routes.serving.knative.dev
  class: guarding
  owner: Knative Serving
  leaks: the Route's marks on its Configurations and Revisions
  source: https://github.com/knative/serving/blob/main/pkg/client/injection/reconciler/serving/v1/route/controller.go
- name: domainmappings.serving.knative.dev
  class: guarding
  owner: Knative Serving
  leaks: the domain's ClusterDomainClaim
  source: https://github.com/knative/serving/blob/main/pkg/client/injection/reconciler/serving/v1beta1/domainmapping/controller.go
- name: subscriptions.messaging.knative.dev
  class: guarding
  owner: Knative Eventing
  leaks: the subscriber's entry in its Channel
  source: https://github.com/knative/eventing/blob/main/pkg/client/injection/reconciler/messaging/v1/subscription/controller.go
- name: '*.knative.dev'
  class: guarding
  owner: the Knative controller of this kind
  leaks: whatever its controller set up for it, such as gateway rules or a broker's topics
  source: https://github.com/knative/eventing/blob/main/pkg/client/injection/reconciler/eventing/v1/broker/controller.go

# Prometheus operator
- name: monitoring.coreos.com/status-cleanup
  class: guarding
  owner: the Prometheus operator
  leaks: its entries in the status of the monitors and rules that it selected
  source: https://github.com/prometheus-operator/prometheus-operator/blob/main/pkg/k8s/finalizer.go
