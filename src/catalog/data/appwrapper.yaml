controllers:
  - name: the AppWrapper controller
    images: [appwrapper]
    defines: [appwrappers.workload.codeflare.dev]
    finalizers: [workload.codeflare.dev/finalizer]
    source: https://github.com/project-codeflare/appwrapper/tree/main/config

finalizers:
  - name: workload.codeflare.dev/finalizer
    class: guarding
    owner: the AppWrapper controller
    leaks: the objects that it wraps
    source: https://github.com/project-codeflare/appwrapper/blob/main/internal/controller/appwrapper/appwrapper_controller.go

kinds:
  - kinds: [appwrappers.workload.codeflare.dev]
    effect: frees_infrastructure
