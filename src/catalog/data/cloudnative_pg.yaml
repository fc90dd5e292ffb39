controllers:
  # A database's own pod clears most of these. The operator does so once its Cluster is deleted.
  - name: CloudNativePG
    charts: [cloudnative-pg]
    images: [cloudnative-pg]
    defines: ["*.postgresql.cnpg.io"]
    kinds: [services]
    finalizers: [cnpg.io/*]
    source: https://github.com/cloudnative-pg/charts/tree/main/charts/cloudnative-pg

finalizers:
  - name: cnpg.io/deleteDatabase
    class: guarding
    owner: the CloudNativePG instance manager
    leaks: the database in PostgreSQL
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
  - name: cnpg.io/deletePublication
    class: guarding
    owner: the CloudNativePG instance manager
    leaks: the publication in PostgreSQL
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
  - name: cnpg.io/deleteSubscription
    class: guarding
    owner: the CloudNativePG instance manager
    leaks: the subscription in PostgreSQL, and its replication slot on the publisher
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
  - name: cnpg.io/deleteRole
    class: guarding
    owner: the CloudNativePG instance manager
    leaks: the role in PostgreSQL
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go
  - name: cnpg.io/cleanupPlugin
    class: guarding
    owner: the CloudNativePG operator
    leaks: the plugin's registration in the running operator
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/pkg/utils/finalizers.go

kinds:
  - kinds: [backups.postgresql.cnpg.io]
    effect: out_of_bounds
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/api/v1/backup_types.go
  - kinds: [clusters.postgresql.cnpg.io, databases.postgresql.cnpg.io, databaseroles.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io]
    effect: destroys_data
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/internal/controller/finalizers_delete.go
  # Dropping a subscription drops its replication slot on the publisher, which may be anywhere.
  - kinds: [subscriptions.postgresql.cnpg.io]
    fields: spec.subscriptionReclaimPolicy=delete
    effect: reaches_outside
    source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/internal/management/controller/subscription_controller.go

ties:
  # https://github.com/cloudnative-pg/cloudnative-pg/blob/main/api/v1/database_types.go
  - { kinds: [databases.postgresql.cnpg.io, databaseroles.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io], tie: needs, targets: [clusters.postgresql.cnpg.io], at: [spec.cluster] }
