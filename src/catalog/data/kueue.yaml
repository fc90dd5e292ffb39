controllers:
  - name: Kueue
    drained_by_guard: with_delete_owners
    charts: [kueue]
    images: [kueue]
    defines: ["*.kueue.x-k8s.io"]
    kinds: [pods]
    finalizers: [kueue.x-k8s.io/*]
    recipe: kueue
    source: https://github.com/kubernetes-sigs/kueue/tree/main/charts/kueue

finalizers:
  - name: kueue.x-k8s.io/resource-in-use
    class: harmless
    owner: Kueue
    source: https://github.com/kubernetes-sigs/kueue/blob/main/apis/kueue/v1beta2/constants.go
  - name: kueue.x-k8s.io/managed
    class: harmless
    owner: Kueue
    source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/jobs/pod/constants/constants.go

kinds:
  - kinds: [workloads.kueue.x-k8s.io]
    effect: frees_infrastructure
    job_record: kueue.x-k8s.io/resource-in-use
    source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/jobframework/reconciler.go
  - kinds: ["*.kueue.x-k8s.io"]
    effect: frees_infrastructure
  # A Workload's request for nodes.
  - kinds: [provisioningrequests.autoscaling.x-k8s.io]
    effect: frees_infrastructure
    source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/admissionchecks/provisioning/controller.go

ties:
  # https://github.com/kubernetes-sigs/kueue/tree/main/apis/kueue/v1beta2
  - { kinds: [workloads.kueue.x-k8s.io], tie: needs, targets: [localqueues.kueue.x-k8s.io], at: [spec.queueName] }
  - { kinds: [workloads.kueue.x-k8s.io, localqueues.kueue.x-k8s.io], tie: needs, targets: [clusterqueues.kueue.x-k8s.io], at: [status.admission.clusterQueue, spec.clusterQueue] }
  - { kinds: [clusterqueues.kueue.x-k8s.io], tie: needs, targets: [resourceflavors.kueue.x-k8s.io], at: [spec.resourceGroups.*.flavors.*] }
  - { kinds: [clusterqueues.kueue.x-k8s.io], tie: needs, targets: [admissionchecks.kueue.x-k8s.io], at: [spec.admissionChecks.*, spec.admissionChecksStrategy.admissionChecks.*] }
  - { kinds: [resourceflavors.kueue.x-k8s.io], tie: needs, targets: [topologies.kueue.x-k8s.io], at: [spec.topologyName] }

holders: [workloads.kueue.x-k8s.io, localqueues.kueue.x-k8s.io]

recipes:
  - name: kueue
    orders_kinds: true
    file: |
      description: Deletes Kueue's Workloads and the jobs that own them, then queues, flavors, admission checks and topologies
      steps:
        # Kueue makes a Workload again for as long as its job lives.
        - name: workloads
          action: delete
          kinds: [workloads.kueue.x-k8s.io]
          namespaces: ["*"]
          delete_owners: true
        - name: local queues
          action: delete
          kinds: [localqueues.kueue.x-k8s.io]
          namespaces: ["*"]
        # From here on, each kind keeps its finalizer while the kind before it refers to it.
        - name: cluster queues
          action: delete
          kinds: [clusterqueues.kueue.x-k8s.io]
          names: ["*"]
        - name: flavors and admission checks
          action: delete
          kinds: [resourceflavors.kueue.x-k8s.io, admissionchecks.kueue.x-k8s.io]
          names: ["*"]
        - name: topologies
          action: delete
          kinds: [topologies.kueue.x-k8s.io]
          names: ["*"]
