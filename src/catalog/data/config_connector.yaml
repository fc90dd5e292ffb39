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
  # Other clusters, and their nodes.
  - kinds:
      - containerclusters.container.cnrm.cloud.google.com
      - containernodepools.container.cnrm.cloud.google.com
      - containerattachedclusters.containerattached.cnrm.cloud.google.com
      - edgecontainerclusters.edgecontainer.cnrm.cloud.google.com
      - edgecontainernodepools.edgecontainer.cnrm.cloud.google.com
      - gkemulticloudattachedclusters.gkemulticloud.cnrm.cloud.google.com
      - gkehubmemberships.gkehub.cnrm.cloud.google.com
    effect: out_of_bounds
    source: https://github.com/GoogleCloudPlatform/k8s-config-connector/tree/master/config/crds/resources
  # Backups, and what makes or keeps them.
  - kinds:
      - "*.backupdr.cnrm.cloud.google.com"
      - "*.gkebackup.cnrm.cloud.google.com"
      - "*backupschedules.*.cnrm.cloud.google.com"
      - netappbackup*.netapp.cnrm.cloud.google.com
      - computemachineimages.compute.cnrm.cloud.google.com
    effect: out_of_bounds
    source: https://github.com/GoogleCloudPlatform/k8s-config-connector/tree/master/config/crds/resources
  - kinds: ["*.cnrm.cloud.google.com"]
    effect: reaches_outside
    cloud_ids: [{ type: self_link, at: status.selfLink }]
  - kinds:
      - "*.iam.cnrm.cloud.google.com"
      - computefirewalls.compute.cnrm.cloud.google.com
      - compute*firewallpolic*.compute.cnrm.cloud.google.com
      - dnsrecordsets.dns.cnrm.cloud.google.com
    effect: reaches_outside
    holds_data: false
    source: https://github.com/GoogleCloudPlatform/k8s-config-connector/tree/master/config/crds/resources
