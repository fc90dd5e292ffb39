# What `teardown_cluster` knows about how objects stand to each other. A kind is `plural.group` or
# `category:name`, and may be a glob.

# Ties that no owner reference shows.
#
#   tie        needs: the object goes before its target, and keeps that if it is kept
#              needed_by: the same, the other way round
#              kept_with: the object is kept if its target is
#              made_by: the target counts as its owner
#   at         paths to a target's `name` or `namespace/name`, or to a mapping with `name` and perhaps `namespace`
#   label      a label with the target's name, in place of `at`
#   namespace  a label with the target's namespace, if that is not the object's
references:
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
  - { kinds: [persistentvolumeclaims], tie: needs, targets: [persistentvolumes], at: [spec.volumeName] }
  # A local volume is lost with its node.
  - kinds: [persistentvolumes]
    tie: needs
    targets: [nodes]
    at: [spec.nodeAffinity.required.nodeSelectorTerms.*.matchExpressions.*.values.*]

  # https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/main/pkg/deploy/tracking/provider.go
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [ingresses.networking.k8s.io], label: ingress.k8s.aws/stack-name, namespace: ingress.k8s.aws/stack-namespace }
  - { kinds: [targetgroupbindings.elbv2.k8s.aws], tie: made_by, targets: [services], label: service.k8s.aws/stack-name, namespace: service.k8s.aws/stack-namespace }
  # The bindings of a group of Ingresses name only the group, so a Service that is kept keeps its own.
  - { kinds: ["targetgroupbindings.*"], tie: kept_with, targets: [services], at: [spec.serviceRef] }
  # https://github.com/envoyproxy/gateway/blob/main/internal/gatewayapi/translator.go
  - kinds: [services, deployments.apps, daemonsets.apps]
    tie: made_by
    targets: [gateways.gateway.networking.k8s.io]
    label: gateway.envoyproxy.io/owning-gateway-name
    namespace: gateway.envoyproxy.io/owning-gateway-namespace

  # https://github.com/kubernetes-sigs/karpenter/tree/main/pkg/apis/v1
  - { kinds: [nodepools.karpenter.sh], tie: needs, targets: ["*nodeclasses.*"], at: [spec.template.spec.nodeClassRef] }
  - { kinds: [nodeclaims.karpenter.sh], tie: needs, targets: ["*nodeclasses.*"], at: [spec.nodeClassRef] }
  - { kinds: [nodeclaims.karpenter.sh], tie: made_by, targets: [nodepools.karpenter.sh], label: karpenter.sh/nodepool }

  # https://github.com/kubernetes-sigs/kueue/tree/main/apis/kueue/v1beta2
  - { kinds: [workloads.kueue.x-k8s.io], tie: needs, targets: [localqueues.kueue.x-k8s.io], at: [spec.queueName] }
  - { kinds: [workloads.kueue.x-k8s.io, localqueues.kueue.x-k8s.io], tie: needs, targets: [clusterqueues.kueue.x-k8s.io], at: [status.admission.clusterQueue, spec.clusterQueue] }
  - { kinds: [clusterqueues.kueue.x-k8s.io], tie: needs, targets: [resourceflavors.kueue.x-k8s.io], at: [spec.resourceGroups.*.flavors.*] }
  - { kinds: [clusterqueues.kueue.x-k8s.io], tie: needs, targets: [admissionchecks.kueue.x-k8s.io], at: [spec.admissionChecks.*, spec.admissionChecksStrategy.admissionChecks.*] }
  - { kinds: [resourceflavors.kueue.x-k8s.io], tie: needs, targets: [topologies.kueue.x-k8s.io], at: [spec.topologyName] }

  # https://github.com/kedacore/keda/tree/main/apis/keda/v1alpha1
  - { kinds: [scaledobjects.keda.sh, scaledjobs.keda.sh], tie: needs, targets: ["*triggerauthentications.keda.sh"], at: [spec.triggers.*.authenticationRef] }

  # https://github.com/cloudnative-pg/cloudnative-pg/blob/main/api/v1/database_types.go
  - { kinds: [databases.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io], tie: needs, targets: [clusters.postgresql.cnpg.io], at: [spec.cluster] }
  # https://github.com/strimzi/strimzi-kafka-operator/blob/main/operator-common/src/main/java/io/strimzi/operator/common/model/Labels.java
  - { kinds: [kafkatopics.kafka.strimzi.io], tie: needs, targets: [kafkas.kafka.strimzi.io], label: strimzi.io/cluster }

  # https://github.com/crossplane/crossplane-runtime/blob/main/pkg/xcrd/schemas.go
  - { kinds: ["category:composite", "category:managed"], tie: made_by, targets: ["category:claim"], label: crossplane.io/claim-name, namespace: crossplane.io/claim-namespace }
  - { kinds: ["category:managed"], tie: needs, targets: ["*providerconfigs.*"], at: [spec.providerConfigRef] }
  - { kinds: ["*providerconfigs.*"], tie: needs, targets: [secrets], at: [spec.credentials.secretRef] }

  # https://github.com/controlplaneio-fluxcd/flux-operator/blob/main/internal/controller/fluxinstance_controller.go
  - { kinds: [deployments.apps], tie: made_by, targets: [fluxinstances.fluxcd.controlplane.io], label: fluxcd.controlplane.io/name, namespace: fluxcd.controlplane.io/namespace }
  - { kinds: ["*"], tie: made_by, targets: [resourcesets.fluxcd.controlplane.io], label: resourceset.fluxcd.controlplane.io/name, namespace: resourceset.fluxcd.controlplane.io/namespace }
  - kinds: [kustomizations.kustomize.toolkit.fluxcd.io, helmreleases.helm.toolkit.fluxcd.io, helmcharts.source.toolkit.fluxcd.io]
    tie: needs
    targets: ["*.source.toolkit.fluxcd.io"]
    at: [spec.sourceRef, spec.chartRef, spec.chart.spec.sourceRef, status.helmChart]
  - { kinds: [applications.argoproj.io], tie: needs, targets: [appprojects.argoproj.io], at: [spec.project] }

# Besides Services of type LoadBalancer.
entry_points: [ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io]
# Where an entry point gives the names and addresses under which it answers.
addresses:
  - status.loadBalancer.ingress.*.hostname
  - status.loadBalancer.ingress.*.ip
  - status.addresses.*.value
  - spec.rules.*.host
  - spec.listeners.*.hostname
  - spec.externalIPs.*
  - metadata.annotations.external-dns\.alpha\.kubernetes\.io/hostname

# These hold something, or soon would, though they have no finalizer.
holders: [nodepools.karpenter.sh, workloads.kueue.x-k8s.io, localqueues.kueue.x-k8s.io, dnsendpoints.externaldns.k8s.io]

# These only say that an object is in use, so they are no reason to delete it.
passing_finalizers:
  - networking.k8s.io/service-cidr-finalizer
  - gateway-exists-finalizer.gateway.networking.k8s.io

# With no finalizer, these only describe their owner.
inert:
  - "*.wgpolicyk8s.io"
  - "*.openreports.io"
  - "*.reports.kyverno.io"
  - "*.aquasecurity.github.io"
  - podmonitors.monitoring.coreos.com
  - servicemonitors.monitoring.coreos.com
  - prometheusrules.monitoring.coreos.com

# By their names alone, the finalizer of such an object may erase a backup.
backups: ["*backups.*", "*snapshots.*"]

# Storage systems that keep the data of a driver's volumes in objects of their own.
storage:
  - { drivers: [driver.longhorn.io], kinds: ["*.longhorn.io"] }
  - { drivers: ["*.csi.ceph.com"], kinds: ["*.ceph.rook.io", "*.csi.ceph.io"] }
  - { drivers: ["*openebs*"], kinds: ["*.openebs.io"] }

# What GitOps managers work from. It goes after them.
sources: ["*.source.toolkit.fluxcd.io", appprojects.argoproj.io, "*.fluxcd.controlplane.io"]

# What makes nodes. It goes after all that may run on them.
nodes: [nodes, nodepools.karpenter.sh, nodeclaims.karpenter.sh, "*nodeclasses.*"]

# The recipes whose steps order their kinds.
recipes: [cert_manager, crossplane, karpenter, keda, kueue, load_balancers]

# By the last part of an image's repository.
images:
  network: [amazon-k8s-cni, "antrea-*", cilium, coredns, flannel, "k8s-dns-*", kube-proxy, kube-controllers, typha]
  storage: [csi-provisioner, csi-attacher, csi-node-driver-registrar, external-provisioner, external-attacher, node-driver-registrar]
  provisioners: [csi-provisioner, external-provisioner]
  # It has no finalizer, and looks for what has gone only once a minute.
  dns_records: [external-dns]

# Cloud vendors run these for their customers too, where no workload shows them.
may_run_outside: [Argo CD, Karpenter]

# And these storage drivers, of which a cluster may show only the node plugin.
drivers_outside: ["*.csi.storage.gke.io", "*.csi.azure.com", "*.csi.eks.amazonaws.com", "*.csi.oraclecloud.com"]

# What a cloud vendor installs, and puts back.
system:
  namespaces: ["gke-*", gmp-system, gmp-public, aks-command, "aks-istio-*", app-routing-system]
  labels:
    - addonmanager.kubernetes.io/mode
    - app.kubernetes.io/managed-by in (eks, EKS)
    - eks.amazonaws.com/component
    - kubernetes.azure.com/managedby
