finalizers:
  - name: cnrm.cloud.google.com/finalizer
    class: guarding
    owner: Config Connector
    leaks: the Google Cloud resource
    cloud_id: ['status.selfLink', 'spec.resourceID']
    leaks_if_deleted:
      - fields: metadata.annotations.cnrm\.cloud\.google\.com/deletion-policy=abandon
        leaks: the Google Cloud resource, since its deletion policy is abandon
    source: https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/master/pkg/k8s/constants.go
  - name: cnrm.cloud.google.com/deletion-defender
    class: guarding
    owner: Config Connector
    leaks: the Google Cloud resource
    cloud_id: ['status.selfLink', 'spec.resourceID']
    source: https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/master/pkg/k8s/constants.go

kinds:
  # Other clusters.
  - kinds: [containerclusters.container.cnrm.cloud.google.com]
    effect: out_of_bounds
  - kinds: ["*.cnrm.cloud.google.com"]
    effect: reaches_outside
    cloud_ids: [{ type: self_link, at: status.selfLink }]
