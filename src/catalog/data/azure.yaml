# What AKS installs, and how to ask Azure about a resource.

vendor_drivers: ["*.csi.azure.com"]
vendor_namespaces: [aks-command, "aks-istio-*", app-routing-system]
vendor_roles: [aks-service, "aks:*"]
vendor_labels: [kubernetes.azure.com/managedby]
driver_charts: [azuredisk-csi-driver, azurefile-csi-driver, blob-csi-driver]

cloud_commands:
  - type: volume_handle
    shapes: ["{group}#{account}#{share}", "{group}#{account}#{share}#", "{group}#{account}#{share}###{namespace}", "{group}#{account}#{share}##{volume}#{namespace}"]
    commands: ["az storage share-rm show --resource-group {group} --storage-account {account} --name {share}"]
    note: if it is Azure Files. Older Blob drivers write the same form, for a container
    source: https://github.com/kubernetes-sigs/azurefile-csi-driver/blob/master/pkg/azurefile/azurefile.go
  - type: volume_handle
    shapes: ["{group}#{account}#{share}###{namespace}#{subscription}", "{group}#{account}#{share}##{volume}#{namespace}#{subscription}"]
    commands: ["az storage share-rm show --subscription {subscription} --resource-group {group} --storage-account {account} --name {share}"]
    source: https://github.com/kubernetes-sigs/azurefile-csi-driver/blob/master/pkg/azurefile/azurefile.go
  - type: resource_id
    shapes: ["/subscriptions/{resource:path}", "azure:///subscriptions/{resource:path}"]
    commands: ["az resource show --ids /subscriptions/{resource}"]
    source: https://github.com/Azure/azure-cli/blob/dev/src/azure-cli/azure/cli/command_modules/resource/_help.py
