crdVersion: v1alpha1
crds:
  - { group: keda.sh, kind: ScaledObject, plural: scaledobjects }
  - { group: keda.sh, kind: ScaledJob, plural: scaledjobs }
  - { group: keda.sh, kind: TriggerAuthentication, plural: triggerauthentications }
  - { group: keda.sh, kind: ClusterTriggerAuthentication, plural: clustertriggerauthentications, scope: Cluster }
  - { group: eventing.keda.sh, kind: CloudEventSource, plural: cloudeventsources }
  - { group: eventing.keda.sh, kind: ClusterCloudEventSource, plural: clustercloudeventsources, scope: Cluster }
