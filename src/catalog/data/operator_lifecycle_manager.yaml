finalizers:
  - name: operators.coreos.com/csv-cleanup
    class: guarding
    owner: Operator Lifecycle Manager
    leaks: the operator's ClusterRoles, their bindings, and webhook configurations with no backend
    source: https://github.com/operator-framework/operator-lifecycle-manager/blob/master/pkg/controller/operators/olm/operator.go
