# What AKS installs, and how to ask Azure about a resource.

vendor_drivers: ["*.csi.azure.com"]
vendor_namespaces: [aks-command, "aks-istio-*", app-routing-system]
vendor_roles: [aks-service, "aks:*"]
vendor_labels: [kubernetes.azure.com/managedby]
driver_charts: [azuredisk-csi-driver, azurefile-csi-driver, blob-csi-driver]

cloud_commands:
  - type: resource_id
    shapes: ["/subscriptions/{resource:path}", "azure:///subscriptions/{resource:path}"]
    commands: ["az resource show --ids /subscriptions/{resource}"]
    source: https://github.com/Azure/azure-cli/blob/dev/src/azure-cli/azure/cli/command_modules/resource/_help.py
