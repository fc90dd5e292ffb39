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
- name: the AWS Load Balancer Controller
  charts: [aws-load-balancer-controller]
  images: [aws-load-balancer-controller]
  ingress_controllers: [ingress.k8s.aws/alb]
  defines: ["*.elbv2.k8s.aws", "*.gateway.k8s.aws", "*.aga.k8s.aws"]
  kinds: [services, ingresses.networking.k8s.io, gateways.gateway.networking.k8s.io]
  finalizers: [service.k8s.aws/*, ingress.k8s.aws/*, group.ingress.k8s.aws/*, gateway.k8s.aws/*, elbv2.k8s.aws/*, aga.k8s.aws/*]
  recipe: load_balancers
- name: Calico
  charts: [tigera-operator]
  defines: ["*.operator.tigera.io"]
  finalizers: [tigera.io/*, operator.tigera.io/*]
- name: cert-manager
  charts: [cert-manager]
  images: [cert-manager-controller]
  defines: ["*.acme.cert-manager.io"]
  finalizers: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
  recipe: cert_manager
# A managed resource's finalizer is its provider's, which no release installs.
- name: Crossplane
  charts: [crossplane]
  images: [crossplane]
  kinds: ["category:claim", "category:composite", "*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
  finalizers: ["*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
  recipe: crossplane
- name: External Secrets
  charts: [external-secrets]
  images: [external-secrets]
  defines: ["*.external-secrets.io"]
  finalizers: ["*.externalsecrets.io/*", externalsecrets.external-secrets.io/*]
- name: Flux
  charts: [flux2, flux-operator]
  images: [kustomize-controller, helm-controller, source-controller, flux-operator]
  defines: ["*.toolkit.fluxcd.io", "*.fluxcd.controlplane.io"]
  finalizers: [finalizers.fluxcd.io, fluxcd.controlplane.io/finalizer]
  recipe: flux
- name: Karpenter
  charts: [karpenter]
  defines: ["*.karpenter.sh", "*.karpenter.k8s.aws", "*.karpenter.azure.com"]
  kinds: [nodes]
  finalizers: [karpenter.sh/termination, karpenter.k8s.aws/termination, karpenter.azure.com/termination]
  recipe: karpenter
- name: KEDA
  charts: [keda]
  images: [keda]
  defines: ["*.keda.sh"]
  finalizers: [finalizer.keda.sh]
  recipe: keda
- name: Kueue
  charts: [kueue]
  images: [kueue]
  defines: ["*.kueue.x-k8s.io"]
  kinds: [pods]
  finalizers: [kueue.x-k8s.io/*]
  recipe: kueue
- name: Longhorn
  charts: [longhorn]
  images: [longhorn-manager]
  defines: ["*.longhorn.io"]
  finalizers: [longhorn.io]
  csi_drivers: [driver.longhorn.io]
  pre_delete_hook: removes all of Longhorn's objects, once the Setting deleting-confirmation-flag is true
- name: Rook
  charts: [rook-ceph]
  defines: ["*.ceph.rook.io"]
  finalizers: ["*.ceph.rook.io", ceph.rook.io/*]
