crdVersion: v1beta2
crds:
  - { group: kueue.x-k8s.io, kind: Workload, plural: workloads }
  - { group: kueue.x-k8s.io, kind: LocalQueue, plural: localqueues }
  - { group: kueue.x-k8s.io, kind: ClusterQueue, plural: clusterqueues, scope: Cluster }
  - { group: kueue.x-k8s.io, kind: ResourceFlavor, plural: resourceflavors, scope: Cluster }
  - { group: kueue.x-k8s.io, kind: AdmissionCheck, plural: admissionchecks, scope: Cluster }
  - { group: kueue.x-k8s.io, kind: Topology, plural: topologies, scope: Cluster }
managedNamespaces: [research]
