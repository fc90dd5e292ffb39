controllers:
  - name: the NVIDIA DRA driver
    charts: [dra-driver-nvidia-gpu, nvidia-dra-driver-gpu]
    images: [dra-driver-nvidia-gpu]
    defines: [computedomains.resource.nvidia.com]
    finalizers: [resource.nvidia.com/computeDomain]
    source: https://github.com/NVIDIA/k8s-dra-driver-gpu/tree/main/deployments/helm

finalizers:
  - name: resource.nvidia.com/computeDomain
    class: guarding
    owner: the NVIDIA ComputeDomain controller
    leaks: the domain's DaemonSet, ResourceClaimTemplates and node labels
    source: https://github.com/NVIDIA/k8s-dra-driver-gpu/blob/main/cmd/compute-domain-controller/computedomain.go
