# Who clears which finalizers. docs/guides/catalog.md describes the fields.
controllers:

# No Helm release is one of these, whatever its roles allow.
- name: Kubernetes
  finalizers:
    - foregroundDeletion
    - orphan
    - kubernetes
    - kubernetes.io/*
    - customresourcecleanup.apiextensions.k8s.io
    - batch.kubernetes.io/job-tracking
    - service.kubernetes.io/load-balancer-cleanup
    - resource.kubernetes.io/delete-protection
- name: the volume's CSI driver
  finalizers: [external-provisioner.volume.kubernetes.io/finalizer, external-attacher/*, provisioner.storage.kubernetes.io/*]
  recipe: volumes
- name: GKE
  finalizers: [networking.gke.io/*, gke.networking.io/*, gateway.finalizer.networking.gke.io]
  recipe: load_balancers
- name: EKS Auto Mode
  finalizers: [eks.amazonaws.com/*, "*.eks.amazonaws.com/*"]
  recipe: load_balancers

- name: Argo CD
  charts: [argo-cd, argocd]
  images: [argocd]
  defines: [applications.argoproj.io, applicationsets.argoproj.io, appprojects.argoproj.io]
  finalizers: ["*.argocd.argoproj.io*", argocd.argoproj.io/*]
  recipe: argocd
  source: https://github.com/argoproj/argo-helm/tree/main/charts/argo-cd
- name: the AWS Load Balancer Controller
  charts: [aws-load-balancer-controller]
  images: [aws-load-balancer-controller]
  ingress_controllers: [ingress.k8s.aws/alb]
  defines: ["*.elbv2.k8s.aws", "*.gateway.k8s.aws", "*.aga.k8s.aws"]
  kinds: [services, ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io]
  finalizers: [service.k8s.aws/*, ingress.k8s.aws/*, group.ingress.k8s.aws/*, gateway.k8s.aws/*, elbv2.k8s.aws/*, aga.k8s.aws/*]
  recipe: load_balancers
  source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/tree/main/helm/aws-load-balancer-controller
- name: Azure Service Operator
  charts: [azure-service-operator]
  images: [azureserviceoperator]
  finalizers: [serviceoperator.azure.com/finalizer]
  source: https://github.com/Azure/azure-service-operator/tree/main/v2/charts/azure-service-operator
- name: Calico
  charts: [tigera-operator]
  defines: ["*.operator.tigera.io"]
  finalizers: [tigera.io/*, operator.tigera.io/*]
  # https://github.com/tigera/operator/blob/master/cmd/main.go
  pre_delete_hook: deletes the default Installation, APIServer, Whisker and Goldmane, and waits up to five minutes for the Installation
  source: https://github.com/projectcalico/calico/tree/master/charts/tigera-operator
- name: cert-manager
  charts: [cert-manager]
  images: [cert-manager-controller]
  defines: ["*.acme.cert-manager.io"]
  finalizers: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
  recipe: cert_manager
  source: https://github.com/cert-manager/cert-manager/tree/master/deploy/charts/cert-manager
# A database's own pod clears most of these. The operator does so once its Cluster is deleted.
- name: CloudNativePG
  charts: [cloudnative-pg]
  images: [cloudnative-pg]
  defines: ["*.postgresql.cnpg.io"]
  finalizers: [cnpg.io/*]
  source: https://github.com/cloudnative-pg/charts/tree/main/charts/cloudnative-pg
# A managed resource's finalizer is its provider's, which no release installs.
- name: Crossplane
  charts: [crossplane]
  images: [crossplane]
  kinds: ["category:claim", "category:composite", "*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
  finalizers: ["*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
  recipe: crossplane
  source: https://github.com/crossplane/crossplane/tree/main/cluster/charts/crossplane
- name: External Secrets
  charts: [external-secrets]
  images: [external-secrets]
  defines: ["*.external-secrets.io"]
  finalizers: ["*.externalsecrets.io/*", externalsecrets.external-secrets.io/*]
  source: https://github.com/external-secrets/external-secrets/tree/main/deploy/charts/external-secrets
# https://github.com/controlplaneio-fluxcd/charts/tree/main/charts/flux-operator
- name: Flux
  charts: [flux2, flux-operator]
  images: [kustomize-controller, helm-controller, source-controller, flux-operator]
  defines: ["*.toolkit.fluxcd.io", "*.fluxcd.controlplane.io"]
  finalizers: [finalizers.fluxcd.io, fluxcd.controlplane.io/finalizer]
  recipe: flux
  source: https://github.com/fluxcd-community/helm-charts/tree/main/charts/flux2
- name: Karpenter
  charts: [karpenter]
  defines: ["*.karpenter.sh", "*.karpenter.k8s.aws", "*.karpenter.azure.com"]
  kinds: [nodes]
  finalizers: [karpenter.sh/termination, karpenter.k8s.aws/termination, karpenter.azure.com/termination]
  recipe: karpenter
  source: https://github.com/aws/karpenter-provider-aws/tree/main/charts/karpenter
- name: KEDA
  charts: [keda]
  images: [keda]
  defines: ["*.keda.sh"]
  finalizers: [finalizer.keda.sh]
  recipe: keda
  source: https://github.com/kedacore/charts/tree/main/keda
- name: KubeRay
  charts: [kuberay-operator]
  defines: ["*.ray.io"]
  finalizers: [ray.io/*]
  source: https://github.com/ray-project/kuberay/tree/master/helm-chart/kuberay-operator
- name: Kueue
  charts: [kueue]
  images: [kueue]
  defines: ["*.kueue.x-k8s.io"]
  kinds: [pods]
  finalizers: [kueue.x-k8s.io/*]
  recipe: kueue
  source: https://github.com/kubernetes-sigs/kueue/tree/main/charts/kueue
- name: Longhorn
  charts: [longhorn]
  images: [longhorn-manager]
  defines: ["*.longhorn.io"]
  finalizers: [longhorn.io]
  csi_drivers: [driver.longhorn.io]
  pre_delete_hook: removes all of Longhorn's objects, once the Setting deleting-confirmation-flag is true
  source: https://github.com/longhorn/charts/tree/v1.6.x/charts/longhorn
- name: the NVIDIA DRA driver
  charts: [dra-driver-nvidia-gpu, nvidia-dra-driver-gpu]
  images: [dra-driver-nvidia-gpu]
  defines: [computedomains.resource.nvidia.com]
  finalizers: [resource.nvidia.com/computeDomain]
  source: https://github.com/NVIDIA/k8s-dra-driver-gpu/tree/main/deployments/helm
- name: Rook
  charts: [rook-ceph]
  defines: ["*.ceph.rook.io"]
  finalizers: ["*.ceph.rook.io", ceph.rook.io/*]
  source: https://github.com/rook/rook/tree/master/deploy/charts/rook-ceph
# A topic's finalizer is the Topic Operator's, which runs beside its Kafka cluster and not in the release.
- name: Strimzi
  charts: [strimzi-kafka-operator]
  defines: ["*.kafka.strimzi.io"]
  finalizers: [strimzi.io/auto-rebalancing]
  source: https://github.com/strimzi/strimzi-kafka-operator/tree/main/helm-charts/helm3/strimzi-kafka-operator
- name: Velero
  charts: [velero]
  images: [velero]
  defines: ["*.velero.io"]
  finalizers: [velero.io/*, restores.velero.io/*]
  pre_delete_hook: deletes the restores, backups and storage locations of its namespace, and then all of Velero's CRDs
  source: https://github.com/vmware-tanzu/helm-charts/tree/main/charts/velero
