description: Deletes cert-manager's ACME Challenges and the unfinished Certificates, requests and Orders that would recreate them
# Only Challenges hold a finalizer. Issuers stay, since a Challenge needs its issuer to remove its DNS record.
steps:
  # The Issuing condition is removed once a Certificate is issued.
  - name: unfinished certificates
    action: delete
    kinds: [certificates.cert-manager.io]
    namespaces: ["*"]
    fields: status.conditions.*.type=Issuing
  - name: pending requests
    action: delete
    kinds: [certificaterequests.cert-manager.io]
    namespaces: ["*"]
    fields: status.conditions.*.reason=Pending
  - name: unfinished orders
    action: delete
    kinds: [orders.acme.cert-manager.io]
    namespaces: ["*"]
    fields: status.state!=valid
  - name: challenges
    action: delete
    kinds: [challenges.acme.cert-manager.io]
    namespaces: ["*"]
