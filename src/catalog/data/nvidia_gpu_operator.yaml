controllers:
  - name: the NVIDIA GPU operator
    charts: [gpu-operator]
    images: [gpu-operator]
    defines: [gpuclusters.nvidia.com]
    finalizers: [gpucluster.nvidia.com/*]
    pre_delete_hook: deletes the chart's GPUCluster, and with `operator.cleanupCRD` the operator's CRDs
    source: https://github.com/NVIDIA/gpu-operator/tree/main/deployments/gpu-operator

finalizers:
  - name: gpucluster.nvidia.com/dra-resourceclaim
    class: guarding
    owner: the NVIDIA GPU operator
    leaks: pods that cannot stop, since the driver that releases their GPUs goes first
    source: https://github.com/NVIDIA/gpu-operator/blob/main/controllers/gpucluster_controller.go

kinds:
  # Its delete uninstalls the driver, without which no pod that claims a GPU can stop.
  - kinds: [gpuclusters.nvidia.com]
    effect: reaches_outside
    holds_data: false
    left_to_hook: true
