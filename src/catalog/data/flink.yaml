controllers:
  - name: the Flink operator
    charts: [flink-kubernetes-operator]
    images: [flink-kubernetes-operator]
    defines: ["*.flink.apache.org"]
    finalizers: ["*.flink.apache.org/finalizer"]
    source: https://github.com/apache/flink-kubernetes-operator/tree/main/helm/flink-kubernetes-operator

# The Java Operator SDK names a finalizer after its CRD.
finalizers:
  - name: flinkstatesnapshots.flink.apache.org/finalizer
    class: guarding
    owner: the Flink operator
    leaks: the savepoint's files
    cloud_id: ['status.path']
    source: https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/snapshot/StateSnapshotReconciler.java
  - name: '*.flink.apache.org/finalizer'
    class: guarding
    owner: the Flink operator
    leaks: the running job, and its high-availability data
    source: https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/deployment/ApplicationReconciler.java

kinds:
  - kinds: &jobs [flinkdeployments.flink.apache.org, flinksessionjobs.flink.apache.org]
    effect: frees_infrastructure
    source: https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/deployment/ApplicationReconciler.java
  # The job is cancelled without a savepoint, and the record of its latest state goes.
  - kinds: *jobs
    fields: spec.job.upgradeMode!=,spec.job.upgradeMode!=stateless
    effect: destroys_data
    source: https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/deployment/ApplicationReconciler.java
  - kinds: [flinkstatesnapshots.flink.apache.org]
    effect: out_of_bounds
    source: https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/snapshot/StateSnapshotReconciler.java

ties:
  # A session cluster waits for its jobs.
  # https://github.com/apache/flink-kubernetes-operator/blob/main/flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/reconciler/deployment/SessionReconciler.java
  - { kinds: [flinksessionjobs.flink.apache.org], tie: needs, targets: [flinkdeployments.flink.apache.org], at: [spec.deploymentName] }
