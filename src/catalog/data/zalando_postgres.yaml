controllers:
  # No `images`: Crunchy's operator has the same name.
  - name: the Zalando Postgres operator
    charts: [postgres-operator]
    defines: [postgresqls.acid.zalan.do]
    finalizers: [postgres-operator.acid.zalan.do]
    source: https://github.com/zalando/postgres-operator/tree/master/charts/postgres-operator

finalizers:
  - name: postgres-operator.acid.zalan.do
    class: guarding
    owner: the Zalando Postgres operator
    leaks: the database's StatefulSet, claims and load balancers
    source: https://github.com/zalando/postgres-operator/blob/master/pkg/cluster/cluster.go

kinds:
  - kinds: [postgresqls.acid.zalan.do]
    effect: destroys_data
    source: https://github.com/zalando/postgres-operator/blob/master/pkg/cluster/resources.go

ties:
  # By default nothing has an owner reference. These are the default labels.
  # https://github.com/zalando/postgres-operator/blob/master/pkg/cluster/k8sres.go
  - kinds: [statefulsets.apps, services, persistentvolumeclaims]
    tie: made_by
    targets: [postgresqls.acid.zalan.do]
    label: cluster-name
    fields: metadata.labels.application=spilo
  # https://github.com/zalando/postgres-operator/blob/master/pkg/cluster/connection_pooler.go
  - kinds: [deployments.apps, services]
    tie: made_by
    targets: [postgresqls.acid.zalan.do]
    label: cluster-name
    fields: metadata.labels.application=db-connection-pooler
