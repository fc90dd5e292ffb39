# Pipelines and Triggers set no finalizers. Chains and Results have no chart or image to be known by.

controllers:
  - name: the Tekton operator
    charts: [tekton-operator]
    images: [operator-303303c315a48490ba6517859ef65b77]
    defines: ["*.operator.tekton.dev"]
    finalizers: ["*.operator.tekton.dev"]
    # Other builds name the image otherwise.
    may_run_outside: true
    source: https://github.com/tektoncd/operator/tree/main/charts/tekton-operator

finalizers:
  - name: "*.operator.tekton.dev"
    class: guarding
    owner: the Tekton operator
    leaks: the Tekton component that it installed, with its CRDs and webhooks
    source: https://github.com/tektoncd/operator/blob/main/pkg/reconciler/kubernetes/tektonpipeline/finalize.go
  - name: chains.tekton.dev*
    class: guarding
    owner: Tekton Chains
    leaks: the run's artifacts, unsigned
    source: https://github.com/tektoncd/chains/blob/main/pkg/reconciler/taskrun/taskrun.go
  - name: results.tekton.dev/*
    class: guarding
    owner: Tekton Results
    leaks: an incomplete record of the run in the Results database
    source: https://github.com/tektoncd/results/blob/main/pkg/watcher/reconciler/pipelinerun/reconciler.go

kinds:
  - kinds: [pipelineruns.tekton.dev, taskruns.tekton.dev, customruns.tekton.dev]
    effect: frees_infrastructure
  # The delete removes Tekton's CRDs, and with them every run and its claims.
  - kinds: ["*.operator.tekton.dev"]
    effect: reaches_outside
