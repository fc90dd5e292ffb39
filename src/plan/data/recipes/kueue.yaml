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
