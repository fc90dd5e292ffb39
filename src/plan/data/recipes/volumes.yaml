description: Deletes PersistentVolumeClaims and the workloads that mount them, and waits for their volumes and attachments
steps:
  - name: workloads
    action: delete
    kinds: [pods]
    namespaces: ["*"]
    refers_to: claims
    via: spec.volumes.*.persistentVolumeClaim.claimName
    delete_owners: true
  # A pod does not name the claim of a generic ephemeral volume: it owns it.
  - name: workloads with ephemeral volumes
    action: delete
    kinds: [persistentvolumeclaims]
    namespaces: ["*"]
    fields: metadata.ownerReferences.*.kind=Pod
    delete_owners: true
  - name: claims
    action: delete
    kinds: [persistentvolumeclaims]
    namespaces: ["*"]
  # Only the provisioner may delete a volume: it removes the disk first.
  - name: volumes
    kinds: [persistentvolumes]
    names: ["*"]
    refers_to: claims
    via: spec.claimRef
    keep: spec.persistentVolumeReclaimPolicy!=Delete
  - name: attachments
    kinds: [volumeattachments.storage.k8s.io]
    names: ["*"]
    refers_to: volumes
    via: spec.source.persistentVolumeName
