finalizers:
  - name: accelerator.gke.io/slice
    class: guarding
    owner: xpk's slice controller
    leaks: the Workload's TPU slices
    source: https://github.com/AI-Hypercomputer/xpk/blob/slice-main/slice/internal/controller/workload_controller.go
