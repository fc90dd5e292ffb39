controllers:
  - name: the MongoDB operator
    charts: [mongodb-kubernetes]
    images: [mongodb-kubernetes]
    defines: [mongodbusers.mongodb.com]
    finalizers: [mongodb.com/v1.*]
    source: https://github.com/mongodb/mongodb-kubernetes/tree/master/helm_chart

finalizers:
  - name: mongodb.com/v1.userRemovalFinalizer
    class: guarding
    owner: the MongoDB operator
    leaks: the user in the Ops Manager project
    cloud_id: ['spec.username']
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbuser_controller.go
  - name: mongodb.com/v1.searchMongotHostsRemovalFinalizer
    class: guarding
    owner: the MongoDB operator
    leaks: its hosts in Ops Manager
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbsearch_metrics_controller.go

kinds:
  - kinds: [mongodbcommunity.mongodbcommunity.mongodb.com]
    effect: destroys_data
    source: https://github.com/mongodb/mongodb-kubernetes/tree/master/mongodb-community-operator
  # Their deletes change a project in Ops Manager or Cloud Manager. An Ops Manager may serve databases elsewhere.
  - kinds: [mongodb.mongodb.com, mongodbusers.mongodb.com, mongodbsearch.mongodb.com, opsmanagers.mongodb.com]
    effect: reaches_outside
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbreplicaset_controller.go
  - kinds: [mongodb.mongodb.com]
    fields: spec.backup.autoTerminateOnDeletion=true
    effect: out_of_bounds
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbreplicaset_controller.go
  # These have members in other clusters.
  - kinds: [mongodbmulticluster.mongodb.com]
    effect: out_of_bounds
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbmultireplicaset_controller.go
  - kinds: [mongodb.mongodb.com, opsmanagers.mongodb.com]
    fields: spec.topology=MultiCluster
    effect: out_of_bounds
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbshardedcluster_controller.go
  - kinds: [opsmanagers.mongodb.com]
    fields: spec.applicationDatabase.topology=MultiCluster
    effect: out_of_bounds
    source: https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbopsmanager_controller.go

ties:
  # https://github.com/mongodb/mongodb-kubernetes/blob/master/controllers/operator/mongodbuser_controller.go
  - { kinds: [mongodbusers.mongodb.com], tie: needs, targets: [mongodb.mongodb.com, mongodbmulticluster.mongodb.com], at: [spec.mongodbResourceRef] }
  - { kinds: [mongodbusers.mongodb.com], tie: kept_with, targets: [mongodb.mongodb.com, mongodbmulticluster.mongodb.com], at: [spec.mongodbResourceRef] }
