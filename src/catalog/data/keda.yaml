controllers:
  - name: KEDA
    drained_by_guard: always
    charts: [keda]
    images: [keda]
    defines: ["*.keda.sh"]
    finalizers: [finalizer.keda.sh]
    recipe: keda
    source: https://github.com/kedacore/charts/tree/main/keda

finalizers:
  - name: finalizer.keda.sh
    class: harmless
    owner: KEDA
    leaks: the workload's scaled replica count, if a ScaledObject was to restore the original
    source: https://github.com/kedacore/keda/blob/main/controllers/keda/scaledobject_finalizer.go

kinds:
  - kinds: ["*.keda.sh"]
    effect: frees_infrastructure

ties:
  # https://github.com/kedacore/keda/tree/main/apis/keda/v1alpha1
  - { kinds: [scaledobjects.keda.sh, scaledjobs.keda.sh], tie: needs, targets: ["*triggerauthentications.keda.sh"], at: [spec.triggers.*.authenticationRef] }

recipes:
  - name: keda
    orders_kinds: true
    file: |
      description: Deletes KEDA's ScaledObjects and ScaledJobs, then its trigger authentications and event sources
      steps:
        - name: scalers
          action: delete
          kinds: [scaledobjects.keda.sh, scaledjobs.keda.sh]
          namespaces: ["*"]
        - name: authentications and event sources
          action: delete
          kinds:
            - triggerauthentications.keda.sh
            - clustertriggerauthentications.keda.sh
            - cloudeventsources.eventing.keda.sh
            - clustercloudeventsources.eventing.keda.sh
          namespaces: ["*"]
          names: ["*"]
