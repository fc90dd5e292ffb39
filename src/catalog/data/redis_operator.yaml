controllers:
  - name: the OpsTree Redis operator
    charts: [redis-operator]
    images: [redis-operator]
    defines: ["*.redis.redis.opstreelabs.in"]
    finalizers: [redisFinalizer, redisClusterFinalizer, redisReplicationFinalizer, redisSentinelFinalizer]
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/tree/main/charts/redis-operator

finalizers:
  - name: redisFinalizer
    class: guarding
    owner: the OpsTree Redis operator
    leaks: its claims
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go
  - name: redisClusterFinalizer
    class: guarding
    owner: the OpsTree Redis operator
    leaks: its claims
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go
  - name: redisReplicationFinalizer
    class: guarding
    owner: the OpsTree Redis operator
    leaks: its claims
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go
  - name: redisSentinelFinalizer
    class: harmless
    owner: the OpsTree Redis operator
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go

kinds:
  - kinds: [redis.redis.redis.opstreelabs.in, redisclusters.redis.redis.opstreelabs.in, redisreplications.redis.redis.opstreelabs.in]
    effect: destroys_data
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go
  - kinds: [redissentinels.redis.redis.opstreelabs.in]
    effect: frees_infrastructure
    source: https://github.com/OT-CONTAINER-KIT/redis-operator/blob/main/internal/k8sutils/finalizer.go

ties:
  # Clients find the primary through its sentinels.
  - { kinds: [redissentinels.redis.redis.opstreelabs.in], tie: kept_with, targets: [redisreplications.redis.redis.opstreelabs.in], at: [spec.redisSentinelConfig.redisReplicationName] }
