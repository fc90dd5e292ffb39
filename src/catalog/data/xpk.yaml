controllers:
  - name: xpk's slice controller
    images: [kueue-slice-controller]
    kinds: [workloads.kueue.x-k8s.io]
    finalizers: [accelerator.gke.io/slice]
    source: https://github.com/GoogleCloudPlatform/cluster-toolkit/blob/main/modules/management/kubectl-apply/kueue/slice-controller.yaml.tftpl

finalizers:
  - name: accelerator.gke.io/slice
    class: guarding
    owner: xpk's slice controller
    leaks: the Workload's TPU slices
    source: https://github.com/AI-Hypercomputer/xpk/blob/slice-main/slice/internal/controller/workload_controller.go
