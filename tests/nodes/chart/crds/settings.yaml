apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: settings.nodes.teardown.test
spec:
  group: nodes.teardown.test
  scope: Namespaced
  names: { kind: Setting, plural: settings }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
