# Claims and volumes, and the sidecars that every CSI driver runs.

controllers:
  - name: the volume's CSI driver
    finalizers: [external-provisioner.volume.kubernetes.io/finalizer, external-attacher/*, provisioner.storage.kubernetes.io/*]
    recipe: volumes

finalizers:
  - name: kubernetes.io/pvc-protection
    class: guarding
    owner: the claim protection controller
    leaks: the claim's volume
    cloud_id: ['spec.volumeName']
    source: https://github.com/kubernetes/kubernetes/blob/master/pkg/volume/util/finalizer.go
  - name: kubernetes.io/pv-protection
    class: guarding
    owner: the volume protection controller
    leaks: the disk
    cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
    source: https://github.com/kubernetes/kubernetes/blob/master/pkg/volume/util/finalizer.go
  - name: kubernetes.io/pv-controller
    class: guarding
    owner: the persistent volume controller
    leaks: the disk
    cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
    source: https://github.com/kubernetes/component-helpers/blob/master/storage/volume/pv_helpers.go
  - name: external-provisioner.volume.kubernetes.io/finalizer
    class: guarding
    owner: the CSI driver's provisioner
    leaks: the disk
    cloud_id: ['spec.csi.volumeHandle', 'spec.awsElasticBlockStore.volumeID', 'spec.gcePersistentDisk.pdName', 'spec.azureDisk.diskURI']
    source: https://github.com/kubernetes/component-helpers/blob/master/storage/volume/pv_helpers.go
  - name: external-attacher/*
    class: guarding
    owner: the CSI driver's attacher
    leaks: the disk's attachment to its node
    cloud_id: ['spec.csi.volumeHandle', 'spec.source.persistentVolumeName']
    source: https://github.com/kubernetes-csi/external-attacher/blob/master/pkg/controller/util.go
  - name: provisioner.storage.kubernetes.io/cloning-protection
    class: guarding
    owner: the CSI driver's provisioner
    leaks: an unfinished clone of the claim
    cloud_id: ['spec.volumeName']
    source: https://github.com/kubernetes-csi/external-provisioner/blob/master/pkg/controller/controller.go
  - name: provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection
    class: guarding
    owner: the CSI driver's provisioner
    leaks: a volume that is still being restored from the snapshot
    source: https://github.com/kubernetes-csi/external-provisioner/blob/master/pkg/controller/controller.go

kinds:
  - kinds: [volumeattachments.storage.k8s.io]
    effect: frees_infrastructure
  - kinds: [persistentvolumeclaims, persistentvolumes]
    effect: destroys_data
    cloud_ids:
      - { type: volume_handle, at: spec.csi.volumeHandle }
      - { type: volume_handle, at: spec.awsElasticBlockStore.volumeID }
      - { type: volume_handle, at: spec.gcePersistentDisk.pdName }
      - { type: volume_handle, at: spec.azureDisk.diskURI }

ties:
  - { kinds: [persistentvolumeclaims], tie: needs, targets: [persistentvolumes], at: [spec.volumeName] }
  # A local volume is lost with its node.
  - kinds: [persistentvolumes]
    tie: needs
    targets: [nodes]
    at: [spec.nodeAffinity.required.nodeSelectorTerms.*.matchExpressions.*.values.*]

storage_images: [csi-provisioner, csi-attacher, csi-node-driver-registrar, external-provisioner, external-attacher, node-driver-registrar]
provisioner_images: [csi-provisioner, external-provisioner]
driver_charts: [ceph-csi-cephfs, ceph-csi-rbd, csi-driver-nfs, csi-driver-smb, hcloud-csi, openstack-cinder-csi]

recipes:
  - name: volumes
    file: |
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
