finalizers:
  - name: policy.open-cluster-management.io/delete-related-objects
    class: guarding
    owner: the configuration policy controller
    leaks: the objects that the policy created
    source: https://github.com/open-cluster-management-io/config-policy-controller/blob/main/controllers/configurationpolicy_controller.go
