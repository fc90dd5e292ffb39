controllers:
  - name: the NVIDIA DRA driver
    charts: [dra-driver-nvidia-gpu, nvidia-dra-driver-gpu]
    images: [dra-driver-nvidia-gpu, k8s-dra-driver-gpu]
    defines: [computedomains.resource.nvidia.com]
    finalizers: [resource.nvidia.com/computeDomain]
    source: https://github.com/NVIDIA/k8s-dra-driver-gpu/tree/main/deployments/helm

finalizers:
  - name: resource.nvidia.com/computeDomain
    class: guarding
    owner: the NVIDIA ComputeDomain controller
    leaks: the domain's DaemonSet, ResourceClaimTemplates and node labels
    source: https://github.com/NVIDIA/k8s-dra-driver-gpu/blob/main/cmd/compute-domain-controller/computedomain.go

kinds:
  - kinds: [computedomains.resource.nvidia.com]
    effect: frees_infrastructure
    # The GPU operator's chart has the CRD too, and a hook that may delete these and does not.
    left_to_hook: false

# A domain's DaemonSet and claim templates have the finalizer too, but no owner, and only the domain's delete releases them.
in_use_finalizers: [resource.nvidia.com/computeDomain]
holders: [computedomains.resource.nvidia.com]
