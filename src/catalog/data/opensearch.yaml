controllers:
  - name: the OpenSearch operator
    charts: [opensearch-operator]
    images: [opensearch-operator]
    defines: ["*.opensearch.org", "*.opensearch.opster.io"]
    finalizers: [Opensearch, Opster, opensearch.org/*, opster.io/opensearch-data]
    source: https://github.com/opensearch-project/opensearch-k8s-operator/tree/main/charts/opensearch-operator

finalizers:
  - name: Opensearch
    class: guarding
    owner: the OpenSearch operator
    leaks: what the operator made for the cluster without an owner
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/opensearchController.go
  - name: Opster
    class: guarding
    owner: the OpenSearch operator
    leaks: what the operator made for the cluster without an owner
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/migration_controller.go
  - name: opensearch.org/migration
    class: guarding
    owner: the OpenSearch operator
    leaks: its twin in the other API group
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/migration_controller.go
  - name: opensearch.org/opensearch-data
    class: guarding
    owner: the OpenSearch operator
    leaks: the user, role, template or policy in OpenSearch
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/controller_settings.go
  - name: opster.io/opensearch-data
    class: guarding
    owner: the OpenSearch operator
    leaks: the user, role, template or policy in OpenSearch
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/migration_controller.go

kinds:
  # Each is a cluster, or a setting of one in its own namespace. A snapshot policy leaves its snapshots.
  - kinds: ["opensearch*.opensearch.org", "opensearch*.opensearch.opster.io"]
    effect: destroys_data
    source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/pkg/reconcilers/snapshotpolicy.go

ties:
  # https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/pkg/reconcilers/users.go
  - { kinds: ["opensearch*.opensearch.org"], tie: needs, targets: [opensearchclusters.opensearch.org], at: [spec.opensearchCluster] }
  - { kinds: ["opensearch*.opensearch.opster.io"], tie: needs, targets: [opensearchclusters.opensearch.opster.io], at: [spec.opensearchCluster] }
  # The operator copies each object of the old group to the new one, and lets the old one go only while its copy exists.
  # https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/opensearch-operator/controllers/migration_controller.go
  - { kinds: ["opensearch*.opensearch.opster.io"], tie: needs, targets: ["opensearch*.opensearch.org"], at: [metadata.name] }
  - { kinds: ["opensearch*.opensearch.opster.io"], tie: kept_with, targets: ["opensearch*.opensearch.org"], at: [metadata.name] }
