# The MinIO operator sets no finalizers.

kinds:
  - kinds: [tenants.minio.min.io]
    effect: destroys_data
    source: https://github.com/minio/operator/blob/master/pkg/resources/statefulsets/minio-statefulset.go
