kinds:
  - { kind: Workload, plural: workloads, scope: Namespaced }
  - { kind: LocalQueue, plural: localqueues, scope: Namespaced }
  - { kind: ClusterQueue, plural: clusterqueues, scope: Cluster }
  - { kind: ResourceFlavor, plural: resourceflavors, scope: Cluster }
  - { kind: AdmissionCheck, plural: admissionchecks, scope: Cluster }
  - { kind: Topology, plural: topologies, scope: Cluster }
