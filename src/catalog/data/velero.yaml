controllers:
  - name: Velero
    charts: [velero]
    images: [velero]
    defines: ["*.velero.io"]
    finalizers: [velero.io/*, restores.velero.io/*]
    pre_delete_hook: deletes the restores, backups and storage locations of its namespace, and then all of Velero's CRDs
    source: https://github.com/vmware-tanzu/helm-charts/tree/main/charts/velero

finalizers:
  - name: restores.velero.io/external-resources-finalizer
    class: guarding
    owner: Velero
    leaks: the restore's files in object storage
    source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/restore_controller.go
  - name: velero.io/data-upload-download-finalizer
    class: guarding
    owner: Velero's node agent
    leaks: an unfinished transfer, with its pod, temporary volumes and snapshots
    source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/data_upload_controller.go
  - name: velero.io/pod-volume-finalizer
    class: guarding
    owner: Velero's node agent
    leaks: an unfinished backup or restore of the volume, with its pod and cache volume
    source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/pod_volume_backup_controller.go

kinds:
  - kinds: [backups.velero.io, backuprepositories.velero.io, podvolumebackups.velero.io, datauploads.velero.io]
    effect: out_of_bounds
    source: https://github.com/vmware-tanzu/velero/tree/main/config/crd/v1/bases
  # The delete erases the restore's logs and results beside the backups.
  - kinds: [restores.velero.io]
    effect: reaches_outside
    source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/restore_controller.go
  # The delete only cancels a transfer into this cluster.
  - kinds: [datadownloads.velero.io, podvolumerestores.velero.io]
    effect: frees_infrastructure
    source: https://github.com/vmware-tanzu/velero/blob/main/pkg/controller/data_download_controller.go
