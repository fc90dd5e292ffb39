# What deleting an object of a known kind does. docs/guides/catalog.md describes the fields.
kinds:

- kinds: [workloads.kueue.x-k8s.io]
  effect: frees_infrastructure
  job_record: kueue.x-k8s.io/resource-in-use
  source: https://github.com/kubernetes-sigs/kueue/blob/main/pkg/controller/jobframework/reconciler.go

- kinds: ["*.longhorn.io"]
  effect: destroys_data
  left_to_hook: true
  source: https://github.com/longhorn/longhorn-manager/blob/master/controller/uninstall_controller.go
- kinds: ["backup*.longhorn.io", systembackups.longhorn.io, snapshots.longhorn.io]
  effect: out_of_bounds
  source: https://github.com/longhorn/longhorn-manager/blob/master/controller/backup_volume_controller.go

- kinds: [backups.velero.io, backuprepositories.velero.io, podvolumebackups.velero.io, datauploads.velero.io]
  effect: out_of_bounds
  source: https://github.com/vmware-tanzu/velero/tree/main/config/crd/v1/bases

- kinds:
    - volumesnapshots.snapshot.storage.k8s.io
    - volumesnapshotcontents.snapshot.storage.k8s.io
    - volumegroupsnapshots.groupsnapshot.storage.k8s.io
    - volumegroupsnapshotcontents.groupsnapshot.storage.k8s.io
  effect: out_of_bounds
  source: https://github.com/kubernetes-csi/external-snapshotter/tree/master/client/config/crd

- kinds: [backups.postgresql.cnpg.io]
  effect: out_of_bounds
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/api/v1/backup_types.go

- kinds: ["*.cluster.x-k8s.io"]
  effect: out_of_bounds
  source: https://github.com/kubernetes-sigs/cluster-api/tree/main/core/config/crd/bases

# Other clusters.
- kinds:
    - clusters.management.cattle.io
    - clusters.provisioning.cattle.io
    - clusters.eks.services.k8s.aws
    - clusters.eks.aws.*upbound.io
    - clusters.container.gcp.*upbound.io
    - kubernetesclusters.containerservice.azure.*upbound.io
    - containerclusters.container.cnrm.cloud.google.com
    - managedclusters.containerservice.azure.com
    - clusterdeployments.hive.openshift.io
    - hostedclusters.hypershift.openshift.io
  effect: out_of_bounds

- kinds: [services, ingresses.networking.k8s.io]
  effect: frees_infrastructure
  cloud_ids:
    - { type: load_balancer_hostname, at: status.loadBalancer.ingress.*.hostname }
    - { type: load_balancer_address, at: status.loadBalancer.ingress.*.ip }
- kinds: [gateways.gateway.networking.k8s.io]
  effect: frees_infrastructure
  cloud_ids: [{ type: load_balancer_address, at: status.addresses.*.value }]
- kinds: [targetgroupbindings.elbv2.k8s.aws, targetgroupbindings.eks.amazonaws.com]
  effect: frees_infrastructure
  cloud_ids: [{ type: target_group_arn, at: spec.targetGroupARN }]
- kinds: [servicenetworkendpointgroups.networking.gke.io]
  effect: frees_infrastructure
  cloud_ids: [{ type: network_endpoint_group, at: status.networkEndpointGroups.*.selfLink }]
- kinds: [nodeclaims.karpenter.sh, nodes]
  effect: frees_infrastructure
  cloud_ids:
    - { type: instance, at: status.providerID }
    - { type: instance, at: spec.providerID }
- kinds: [nodepools.karpenter.sh, ec2nodeclasses.karpenter.k8s.aws, aksnodeclasses.karpenter.azure.com, nodeclasses.eks.amazonaws.com]
  effect: frees_infrastructure
- kinds: ["*.kueue.x-k8s.io", "*.keda.sh", dnsendpoints.externaldns.k8s.io, "*.cert-manager.io"]
  effect: frees_infrastructure
- kinds: [volumeattachments.storage.k8s.io, "*.source.toolkit.fluxcd.io", appprojects.argoproj.io]
  effect: frees_infrastructure
# The jobs that queues run.
- kinds: [jobsets.jobset.x-k8s.io, leaderworkersets.leaderworkerset.x-k8s.io, rayjobs.ray.io, rayclusters.ray.io, "*jobs.kubeflow.org", appwrappers.workload.codeflare.dev]
  effect: frees_infrastructure

- kinds: [persistentvolumeclaims, persistentvolumes]
  effect: destroys_data
  cloud_ids:
    - { type: volume_handle, at: spec.csi.volumeHandle }
    - { type: volume_handle, at: spec.awsElasticBlockStore.volumeID }
    - { type: volume_handle, at: spec.gcePersistentDisk.pdName }
    - { type: volume_handle, at: spec.azureDisk.diskURI }
- kinds:
    - clusters.postgresql.cnpg.io
    - databases.postgresql.cnpg.io
    - publications.postgresql.cnpg.io
    - subscriptions.postgresql.cnpg.io
    - kafkas.kafka.strimzi.io
    - kafkanodepools.kafka.strimzi.io
    - kafkatopics.kafka.strimzi.io
    - strimzipodsets.core.strimzi.io
    - prometheuses.monitoring.coreos.com
    - alertmanagers.monitoring.coreos.com
    - "*.ceph.rook.io"
  effect: destroys_data

- kinds: ["*.services.k8s.aws"]
  effect: reaches_outside
  cloud_ids: [{ type: arn, at: status.ackResourceMetadata.arn }]
- kinds: ["*.cnrm.cloud.google.com"]
  effect: reaches_outside
  cloud_ids: [{ type: self_link, at: status.selfLink }]
- kinds: [pushsecrets.external-secrets.io]
  effect: reaches_outside
