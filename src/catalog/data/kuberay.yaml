controllers:
  - name: KubeRay
    charts: [kuberay-operator]
    defines: ["*.ray.io"]
    finalizers: [ray.io/*]
    source: https://github.com/ray-project/kuberay/tree/master/helm-chart/kuberay-operator

finalizers:
  - name: ray.io/rayjob-finalizer
    class: guarding
    owner: the KubeRay operator
    leaks: the job, still running on its Ray cluster
    source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go
  - name: ray.io/rayservice-finalizer
    class: guarding
    owner: the KubeRay operator
    leaks: the service's Ray clusters
    source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go
  - name: ray.io/gcs-ft-redis-cleanup-finalizer
    class: guarding
    owner: the KubeRay operator
    leaks: the Ray cluster's data in Redis
    cloud_id: ['spec.gcsFaultToleranceOptions.externalStorageNamespace', 'metadata.annotations.ray\.io/external-storage-namespace']
    source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/utils/constant.go

kinds:
  - kinds: [rayjobs.ray.io, rayclusters.ray.io, rayservices.ray.io]
    effect: frees_infrastructure
  # The delete erases its keys in Redis, and a name is chosen for those so that another cluster can take them over.
  - kinds: [rayclusters.ray.io]
    fields: metadata.finalizers.*=ray.io/gcs-ft-redis-cleanup-finalizer,spec.gcsFaultToleranceOptions.externalStorageNamespace!=
    effect: reaches_outside
    source: https://github.com/ray-project/kuberay/blob/master/ray-operator/controllers/ray/raycluster_controller.go
  - kinds: [rayclusters.ray.io]
    fields: metadata.finalizers.*=ray.io/gcs-ft-redis-cleanup-finalizer,metadata.annotations.ray.io/external-storage-namespace!=
    effect: reaches_outside

ties:
  # Its finalizer asks the Ray cluster to stop the job.
  - { kinds: [rayjobs.ray.io], tie: needs, targets: [rayclusters.ray.io], at: [spec.clusterSelector.ray.io/cluster] }
