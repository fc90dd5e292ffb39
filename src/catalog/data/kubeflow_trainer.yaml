controllers:
  - name: Kubeflow Trainer
    charts: [kubeflow-trainer]
    images: [trainer-controller-manager]
    defines: ["*.trainer.kubeflow.org"]
    finalizers: [trainer.kubeflow.org/resource-in-use]
    source: https://github.com/kubeflow/trainer/tree/master/charts/kubeflow-trainer

finalizers:
  - name: trainer.kubeflow.org/resource-in-use
    class: harmless
    owner: Kubeflow Trainer
    source: https://github.com/kubeflow/trainer/blob/v2.1.0/pkg/controller/trainingruntime_controller.go

kinds:
  - kinds: [trainjobs.trainer.kubeflow.org, "*trainingruntimes.trainer.kubeflow.org"]
    effect: frees_infrastructure

ties:
  # A runtime keeps its finalizer while a TrainJob names it.
  - kinds: [trainjobs.trainer.kubeflow.org]
    fields: spec.runtimeRef.kind=TrainingRuntime
    tie: blocks
    targets: [trainingruntimes.trainer.kubeflow.org]
    at: [spec.runtimeRef]
  - kinds: [trainjobs.trainer.kubeflow.org]
    fields: spec.runtimeRef.kind!=TrainingRuntime
    tie: blocks
    targets: [clustertrainingruntimes.trainer.kubeflow.org]
    at: [spec.runtimeRef]
