controllers:
  # Percona's operator is a fork, with the same finalizers. Crunchy's image is left out, since Zalando's has the same name.
  - name: Crunchy's or Percona's Postgres operator
    images: [percona-postgresql-operator]
    defines: ["*.postgres-operator.crunchydata.com", "*.upstream.pgv2.percona.com"]
    finalizers: ["*postgres-operator.crunchydata.com/finalizer"]
    source: https://github.com/CrunchyData/postgres-operator/tree/main/config

finalizers:
  # It stops the primary last, and removes Patroni's Endpoints.
  - name: postgres-operator.crunchydata.com/finalizer
    class: harmless
    owner: Crunchy's or Percona's Postgres operator
    source: https://github.com/CrunchyData/postgres-operator/blob/main/internal/controller/postgrescluster/delete.go
  - name: crunchybridgecluster.postgres-operator.crunchydata.com/finalizer
    class: guarding
    owner: Crunchy's or Percona's Postgres operator
    leaks: the database in Crunchy Bridge
    cloud_id: ['status.id']
    source: https://github.com/percona/percona-postgresql-operator/blob/main/internal/bridge/crunchybridgecluster/delete.go

kinds:
  - kinds: [postgresclusters.postgres-operator.crunchydata.com]
    effect: destroys_data
    source: https://github.com/CrunchyData/postgres-operator/blob/main/internal/controller/postgrescluster/delete.go
  - kinds: [crunchybridgeclusters.postgres-operator.crunchydata.com, crunchybridgeclusters.upstream.pgv2.percona.com]
    effect: reaches_outside
    source: https://github.com/percona/percona-postgresql-operator/blob/main/internal/bridge/crunchybridgecluster/delete.go

refusals:
  - kinds: [crunchybridgeclusters.postgres-operator.crunchydata.com, crunchybridgeclusters.upstream.pgv2.percona.com]
    fields: spec.isProtected=true
    remedy: set spec.isProtected to false
    source: https://github.com/percona/percona-postgresql-operator/blob/main/pkg/apis/upstream.pgv2.percona.com/v1beta1/crunchy_bridgecluster_types.go
