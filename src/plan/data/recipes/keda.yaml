description: Deletes KEDA's ScaledObjects and ScaledJobs, then its trigger authentications and event sources
steps:
  - name: scalers
    action: delete
    kinds: [scaledobjects.keda.sh, scaledjobs.keda.sh]
    namespaces: ["*"]
  - name: authentications and event sources
    action: delete
    kinds:
      - triggerauthentications.keda.sh
      - clustertriggerauthentications.keda.sh
      - cloudeventsources.eventing.keda.sh
      - clustercloudeventsources.eventing.keda.sh
    namespaces: ["*"]
    names: ["*"]
