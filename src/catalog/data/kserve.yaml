# The CRDs come in charts of their own, which run nothing.

controllers:
  - name: KServe
    charts: [kserve, kserve-resources]
    images: [kserve-controller]
    defines: [inferenceservices.serving.kserve.io]
    finalizers: [inferenceservice.finalizers, trainedmodel.finalizer]
    source: https://github.com/kserve/kserve/tree/master/charts/kserve-resources
  - name: KServe's LLM controller
    charts: [kserve-llmisvc-resources]
    images: [llmisvc-controller]
    defines: [llminferenceservices.serving.kserve.io]
    finalizers: [serving.kserve.io/llmisvc*]
    source: https://github.com/kserve/kserve/tree/master/charts/kserve-llmisvc-resources
  - name: KServe's local model controller
    charts: [kserve-localmodel-resources]
    images: [kserve-localmodel-controller]
    defines: [localmodelcaches.serving.kserve.io]
    finalizers: [localmodel*.kserve.io/finalizer]
    source: https://github.com/kserve/kserve/tree/master/charts/kserve-localmodel-resources

finalizers:
  - name: inferenceservice.finalizers
    class: harmless
    owner: KServe
    source: https://github.com/kserve/kserve/blob/master/pkg/controller/v1beta1/inferenceservice/controller.go
  - name: trainedmodel.finalizer
    class: harmless
    owner: KServe
    source: https://github.com/kserve/kserve/blob/master/pkg/controller/v1alpha1/trainedmodel/controller.go
  - name: serving.kserve.io/llmisvc-finalizer
    class: harmless
    owner: KServe's LLM controller
    source: https://github.com/kserve/kserve/blob/master/pkg/controller/v1alpha2/llmisvc/controller.go
  - name: serving.kserve.io/llmisvcconfig-finalizer
    class: harmless
    owner: KServe's LLM controller
    source: https://github.com/kserve/kserve/blob/master/pkg/controller/v1alpha2/llmisvc/llmisvcconfig_controller.go
  - name: localmodel*.kserve.io/finalizer
    class: guarding
    owner: KServe's local model controller
    leaks: the model's copies on the nodes, and its volumes
    source: https://github.com/kserve/kserve/blob/master/pkg/controller/v1alpha1/localmodel/reconcilers/utils.go

kinds:
  - kinds: [inferenceservices.serving.kserve.io, trainedmodels.serving.kserve.io, llminferenceservices.serving.kserve.io]
    effect: frees_infrastructure
  - kinds: ["localmodel*caches.serving.kserve.io"]
    effect: destroys_data

ties:
  # A service's finalizer deletes the models that have this label.
  - { kinds: [trainedmodels.serving.kserve.io], tie: needs, targets: [inferenceservices.serving.kserve.io], label: inferenceservice }
  # The webhook refuses to delete a cache that a service uses.
  # https://github.com/kserve/kserve/blob/master/pkg/webhook/admission/localmodelcache/localmodelcache_validator.go
  - { kinds: ["localmodel*caches.serving.kserve.io"], tie: needed_by, targets: [inferenceservices.serving.kserve.io], at: [status.inferenceServices.*] }
  - { kinds: ["localmodel*caches.serving.kserve.io"], tie: needed_by, targets: [llminferenceservices.serving.kserve.io], at: [status.llmInferenceServices.*] }

# The webhook may refuse to delete the configurations that KServe ships.
in_use_finalizers: [serving.kserve.io/llmisvcconfig-finalizer]
