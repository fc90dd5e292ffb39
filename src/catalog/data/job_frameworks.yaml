# The jobs that queues run.

kinds:
  - kinds: [jobsets.jobset.x-k8s.io, leaderworkersets.leaderworkerset.x-k8s.io, "*jobs.kubeflow.org"]
    effect: frees_infrastructure
