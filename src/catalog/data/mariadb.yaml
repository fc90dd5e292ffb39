controllers:
  - name: the MariaDB operator
    charts: [mariadb-operator]
    images: [mariadb-operator]
    defines: ["*.k8s.mariadb.com"]
    finalizers: ["*.k8s.mariadb.com/finalizer"]
    source: https://github.com/mariadb-operator/mariadb-operator/tree/main/deploy/charts/mariadb-operator

finalizers:
  - name: maxscale.k8s.mariadb.com/finalizer
    class: guarding
    owner: the MariaDB operator
    leaks: its claims, and its configuration table in MariaDB
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/internal/controller/maxscale_controller.go
  - name: '*.k8s.mariadb.com/finalizer'
    class: guarding
    owner: the MariaDB operator
    leaks: the database, user or grant in MariaDB
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/pkg/controller/sql/finalizer.go

kinds:
  - kinds: [mariadbs.k8s.mariadb.com, maxscales.k8s.mariadb.com, databases.k8s.mariadb.com, users.k8s.mariadb.com, grants.k8s.mariadb.com]
    effect: destroys_data
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/pkg/controller/sql/finalizer.go
  - kinds: [databases.k8s.mariadb.com, users.k8s.mariadb.com, grants.k8s.mariadb.com]
    fields: spec.mariaDbRef.kind=ExternalMariaDB
    unless: [spec.cleanupPolicy=Skip]
    effect: reaches_outside
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/pkg/refresolver/refresolver.go
  # It drops its configuration table from servers that it knows only by address.
  - kinds: [maxscales.k8s.mariadb.com]
    fields: spec.config.sync!=
    unless: ["spec.mariaDbRef.name!=,spec.mariaDbRef.kind!=ExternalMariaDB"]
    effect: reaches_outside
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/internal/controller/maxscale_controller.go
  - kinds: [backups.k8s.mariadb.com, physicalbackups.k8s.mariadb.com]
    effect: out_of_bounds
    source: https://github.com/mariadb-operator/mariadb-operator/blob/main/api/v1alpha1/physicalbackup_types.go

ties:
  # https://github.com/mariadb-operator/mariadb-operator/blob/main/pkg/controller/sql/finalizer.go
  - kinds: [databases.k8s.mariadb.com, users.k8s.mariadb.com, grants.k8s.mariadb.com, maxscales.k8s.mariadb.com]
    tie: needs
    targets: [mariadbs.k8s.mariadb.com, externalmariadbs.k8s.mariadb.com]
    at: [spec.mariaDbRef]
