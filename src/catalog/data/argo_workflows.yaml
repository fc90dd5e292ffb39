controllers:
  - name: Argo Workflows
    charts: [argo-workflows]
    images: [workflow-controller]
    defines: [workflows.argoproj.io]
    finalizers: [workflows.argoproj.io/artifact-gc, workflows.argoproj.io/status]
    source: https://github.com/argoproj/argo-helm/tree/main/charts/argo-workflows

finalizers:
  - name: workflows.argoproj.io/artifact-gc
    class: guarding
    owner: Argo Workflows
    leaks: the artifacts that were to be deleted from object storage
    source: https://github.com/argoproj/argo-workflows/blob/main/workflow/controller/artifact_gc.go
  # It holds a pod until the controller has read its result.
  - name: workflows.argoproj.io/status
    class: harmless
    owner: Argo Workflows
    source: https://github.com/argoproj/argo-workflows/blob/main/workflow/common/common.go

kinds:
  - kinds: [workflows.argoproj.io]
    effect: frees_infrastructure
  # The delete erases artifacts in object storage.
  - kinds: [workflows.argoproj.io]
    fields: metadata.finalizers.*=workflows.argoproj.io/artifact-gc
    effect: reaches_outside
    source: https://github.com/argoproj/argo-workflows/blob/main/workflow/controller/artifact_gc.go
