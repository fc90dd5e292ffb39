# Policies that a hub has placed on this cluster.
apiVersion: policy.open-cluster-management.io/v1
kind: ConfigurationPolicy
metadata:
  name: quotas
  namespace: policies
spec:
  pruneObjectBehavior: DeleteIfCreated
---
apiVersion: policy.open-cluster-management.io/v1
kind: ConfigurationPolicy
metadata:
  name: network-rules
  namespace: policies
spec:
  pruneObjectBehavior: DeleteIfCreated
---
apiVersion: policy.open-cluster-management.io/v1
kind: ConfigurationPolicy
metadata:
  name: audit
  namespace: policies
spec:
  pruneObjectBehavior: DeleteIfCreated
