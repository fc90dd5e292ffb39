controllers:
  - name: the Altinity ClickHouse operator
    charts: [altinity-clickhouse-operator]
    images: [clickhouse-operator]
    defines: ["*.clickhouse.altinity.com"]
    finalizers: [finalizer.clickhouseinstallation.altinity.com]
    source: https://github.com/Altinity/clickhouse-operator/tree/master/deploy/helm/clickhouse-operator

finalizers:
  - name: finalizer.clickhouseinstallation.altinity.com
    class: guarding
    owner: the Altinity ClickHouse operator
    leaks: its claims, its replicas' records in ZooKeeper, and its tables' files in object storage
    source: https://github.com/Altinity/clickhouse-operator/blob/master/pkg/controller/chi/worker-deleter.go

kinds:
  - kinds: [clickhouseinstallations.clickhouse.altinity.com, clickhousekeeperinstallations.clickhouse-keeper.altinity.com]
    effect: destroys_data
    source: https://github.com/Altinity/clickhouse-operator/blob/master/pkg/controller/chi/worker-deleter.go
  # The operator drops the tables first, unless it is to keep the claims.
  - kinds: [clickhouseinstallations.clickhouse.altinity.com]
    unless: [spec.defaults.storageManagement.reclaimPolicy=Retain, spec.templates.volumeClaimTemplates.*.reclaimPolicy=Retain]
    effect: destroys_data
    erases_volumes: true
    source: https://github.com/Altinity/clickhouse-operator/blob/master/pkg/controller/chi/worker-deleter.go

ties:
  # The operator deletes the claims, which have no owner reference.
  # https://github.com/Altinity/clickhouse-operator/blob/master/pkg/model/common/creator/pvc.go
  - { kinds: [persistentvolumeclaims], tie: made_by, targets: [clickhouseinstallations.clickhouse.altinity.com], label: clickhouse.altinity.com/chi }
