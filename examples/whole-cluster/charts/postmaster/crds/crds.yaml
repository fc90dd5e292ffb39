apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mailboxes.mail.example.test
spec:
  group: mail.example.test
  scope: Namespaced
  names: { kind: Mailbox, plural: mailboxes }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
