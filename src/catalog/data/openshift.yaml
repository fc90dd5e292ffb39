kinds:
  # Other clusters.
  - kinds: [clusterdeployments.hive.openshift.io, hostedclusters.hypershift.openshift.io]
    effect: out_of_bounds
