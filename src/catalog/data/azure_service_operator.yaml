controllers:
  - name: Azure Service Operator
    charts: [azure-service-operator]
    images: [azureserviceoperator]
    finalizers: [serviceoperator.azure.com/finalizer]
    source: https://github.com/Azure/azure-service-operator/tree/main/v2/charts/azure-service-operator

finalizers:
  - name: serviceoperator.azure.com/finalizer
    class: guarding
    owner: Azure Service Operator
    leaks: the Azure resource
    cloud_id: ['metadata.annotations.serviceoperator\.azure\.com/resource-id']
    # https://github.com/Azure/azure-service-operator/blob/main/v2/pkg/common/annotations/reconcile_policy.go
    leaks_if_deleted:
      - fields: metadata.annotations.serviceoperator\.azure\.com/reconcile-policy=detach-on-delete
        inherits: {serviceoperator.azure.com/reconcile-policy: serviceoperator.azure.com/reconcile-policy}
        leaks: the Azure resource, since its reconcile policy is detach-on-delete
      - fields: metadata.annotations.serviceoperator\.azure\.com/reconcile-policy=skip
        inherits: {serviceoperator.azure.com/reconcile-policy: serviceoperator.azure.com/reconcile-policy}
        leaks: the Azure resource, since its reconcile policy is skip
    source: https://github.com/Azure/azure-service-operator/blob/07d6026bfee38670e3b8dab9f01deb8ff9275fd7/v2/internal/controllers/edge_case_test.go

kinds:
  # Other clusters and what they run on, then backups.
  - kinds:
      - managedclusters.containerservice.azure.com
      - managedclustersagentpools.containerservice.azure.com
      - fleet*.containerservice.azure.com
      - "*.redhatopenshift.azure.com"
      - "*.dataprotection.azure.com"
    effect: out_of_bounds
    source: https://github.com/Azure/azure-service-operator/tree/main/v2/api
  - kinds:
      - roleassignments.authorization.azure.com
      - "*.managedidentity.azure.com"
      - networksecuritygroups*.network.azure.com
      - "*dnszones*records.network.azure.com"
    effect: reaches_outside
    holds_data: false
    source: https://github.com/Azure/azure-service-operator/tree/main/v2/api
