apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations: { api-approved.kubernetes.io: "unapproved, a stand-in" }
spec:
  group: snapshot.storage.k8s.io
  scope: Namespaced
  names: { kind: VolumeSnapshot, plural: volumesnapshots }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshotcontents.snapshot.storage.k8s.io
  annotations: { api-approved.kubernetes.io: "unapproved, a stand-in" }
spec:
  group: snapshot.storage.k8s.io
  scope: Cluster
  names: { kind: VolumeSnapshotContent, plural: volumesnapshotcontents }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: snapshot-controller, namespace: kube-system }
spec:
  selector:
    matchLabels: { app: snapshot-controller }
  template:
    metadata:
      labels: { app: snapshot-controller }
    spec:
      serviceAccountName: snapshot-controller
      containers:
        - { name: main, image: "registry.k8s.io/sig-storage/snapshot-controller:v8.2.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: snapshot-controller, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: snapshot-controller }
rules:
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots, volumesnapshotcontents]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: snapshot-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: snapshot-controller }
subjects:
  - kind: ServiceAccount
    name: snapshot-controller
    namespace: kube-system
