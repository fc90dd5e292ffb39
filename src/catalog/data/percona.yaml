controllers:
  # The four operators share the names of some finalizers. Their roles tell them apart.
  - name: the Percona operator
    charts: [pxc-operator, psmdb-operator, pg-operator, ps-operator]
    images: [percona-xtradb-cluster-operator, percona-server-mongodb-operator, percona-postgresql-operator, percona-server-mysql-operator]
    defines: ["*.pxc.percona.com", "*.psmdb.percona.com", "*.pgv2.percona.com", "*.ps.percona.com"]
    kinds: [jobs.batch]
    finalizers: [percona.com/*, internal.percona.com/*, delete-psmdb-*]
    source: https://github.com/percona/percona-helm-charts/tree/main/charts

finalizers:
  - name: percona.com/delete-*-pods-in-order
    class: harmless
    owner: the Percona operator
    source: https://github.com/percona/percona-xtradb-cluster-operator/blob/main/pkg/controller/pxc/controller.go
  - name: percona.com/delete-ssl
    class: harmless
    owner: the Percona operator
    source: https://github.com/percona/percona-xtradb-cluster-operator/blob/main/pkg/controller/pxc/controller.go
  - name: percona.com/delete-*pvc
    class: guarding
    owner: the Percona operator
    leaks: the database's claims
    source: https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodb/finalizers.go
  - name: percona.com/delete-backup
    class: guarding
    owner: the Percona operator
    leaks: the backup's files
    cloud_id: ['status.destination']
    source: https://github.com/percona/percona-xtradb-cluster-operator/blob/main/pkg/controller/pxcbackup/controller.go
  - name: percona.com/delete-backups
    class: guarding
    owner: the Percona operator
    leaks: the backups in its pgBackRest repositories
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgcluster/finalizer.go
  - name: percona.com/delete-pitr-chunks
    class: guarding
    owner: the Percona operator
    leaks: the oplog chunks in the backup storage
    source: https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodb/finalizers.go
  - name: percona.com/clusterset-*
    class: guarding
    owner: the Percona operator
    leaks: the membership of the InnoDB ClusterSet, which may span other clusters
    source: https://github.com/percona/percona-server-mysql-operator/blob/main/pkg/controller/psclusterset/controller.go
  - name: percona.com/snapshot-in-progress
    class: guarding
    owner: the Percona operator
    leaks: an unfinished snapshot of the database
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgbackup/controller.go
  - name: '*percona.com/stop-watchers'
    class: harmless
    owner: the Percona operator
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgcluster/finalizer.go
  - name: internal.percona.com/keep-job
    class: harmless
    owner: the Percona operator
    source: https://github.com/percona/percona-xtradb-cluster-operator/blob/main/pkg/controller/pxcbackup/controller.go
  - name: internal.percona.com/*
    class: guarding
    owner: the Percona operator
    leaks: the lock or the settings of an unfinished backup or restore
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/naming/finalizers.go
  # The older spelling, which the operator still honours.
  - name: delete-psmdb-*
    class: guarding
    owner: the Percona operator
    leaks: the database's claims
    source: https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodb/finalizers.go

kinds:
  - kinds:
      - perconaxtradbclusters.pxc.percona.com
      - perconaservermongodbs.psmdb.percona.com
      - perconaservermysqls.ps.percona.com
      - perconapgclusters.pgv2.percona.com
      - postgresclusters.upstream.pgv2.percona.com
    effect: destroys_data
    source: https://github.com/percona/percona-helm-charts/tree/main/charts
  # Stopping one of these leaves its database half written.
  - kinds:
      - perconaxtradbclusterrestores.pxc.percona.com
      - perconaservermongodbrestores.psmdb.percona.com
      - perconaservermongodbclustersyncs.psmdb.percona.com
      - perconaservermysqlrestores.ps.percona.com
      - perconapgrestores.pgv2.percona.com
    effect: destroys_data
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgrestore/controller.go
  - kinds: ["*backups.pxc.percona.com", "*backups.psmdb.percona.com", "*backups.ps.percona.com", "*backups.pgv2.percona.com"]
    effect: out_of_bounds
    source: https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodbbackup/psmdb_backup_controller.go
  # With these finalizers, a database takes its backups along.
  - kinds: [perconapgclusters.pgv2.percona.com]
    fields: metadata.finalizers.*=percona.com/delete-backups
    effect: out_of_bounds
    source: https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgcluster/finalizer.go
  - kinds: [perconaservermongodbs.psmdb.percona.com]
    fields: metadata.finalizers.*=percona.com/delete-pitr-chunks
    effect: out_of_bounds
    source: https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodb/finalizers.go
  # A set names its members by host, so they may be anywhere. A member cannot go until it has left the set.
  - kinds: [perconaservermysqlclustersets.ps.percona.com]
    effect: reaches_outside
    source: https://github.com/percona/percona-server-mysql-operator/blob/main/pkg/controller/psclusterset/controller.go
  - kinds: [perconaservermysqls.ps.percona.com]
    fields: metadata.finalizers.*=percona.com/clusterset-protection
    effect: reaches_outside
    source: https://github.com/percona/percona-server-mysql-operator/blob/main/pkg/controller/ps/controller.go

ties:
  # https://github.com/percona/percona-xtradb-cluster-operator/blob/main/pkg/apis/pxc/v1/pxc_prestore_types.go
  - { kinds: [perconaxtradbclusterrestores.pxc.percona.com], tie: needs, targets: [perconaxtradbclusters.pxc.percona.com], at: [spec.pxcCluster] }
  # https://github.com/percona/percona-postgresql-operator/blob/main/percona/controller/pgrestore/controller.go
  - { kinds: [perconapgrestores.pgv2.percona.com], tie: needs, targets: [perconapgclusters.pgv2.percona.com], at: [spec.pgCluster] }
  # https://github.com/percona/percona-server-mongodb-operator/blob/main/pkg/controller/perconaservermongodbclustersync/psmdb_clustersync_controller.go
  - { kinds: [perconaservermongodbclustersyncs.psmdb.percona.com], tie: needs, targets: [perconaservermongodbs.psmdb.percona.com], at: [spec.clusterName] }
