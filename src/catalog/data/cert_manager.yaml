controllers:
  - name: cert-manager
    charts: [cert-manager]
    images: [cert-manager-controller]
    defines: ["*.acme.cert-manager.io"]
    finalizers: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
    recipe: cert_manager
    source: https://github.com/cert-manager/cert-manager/tree/master/deploy/charts/cert-manager

finalizers:
  - name: acme.cert-manager.io/finalizer
    class: harmless
    owner: cert-manager
    leaks: the TXT record of a DNS-01 challenge
    cloud_id: ['spec.dnsName']
    source: https://github.com/cert-manager/cert-manager/blob/master/pkg/apis/acme/v1/const.go
  - name: finalizer.acme.cert-manager.io
    class: harmless
    owner: cert-manager
    leaks: the TXT record of a DNS-01 challenge
    cloud_id: ['spec.dnsName']
    source: https://github.com/cert-manager/cert-manager/blob/master/pkg/apis/acme/v1/const.go

kinds:
  - kinds: ["*.cert-manager.io"]
    effect: frees_infrastructure

ties:
  # A Challenge needs the solver's credentials to remove its DNS record.
  - kinds: [challenges.acme.cert-manager.io]
    tie: needs
    targets: [secrets]
    at: [spec.solver.dns01.*.*]
    source: https://github.com/cert-manager/cert-manager/blob/master/pkg/issuer/acme/dns/dns.go

recipes:
  - name: cert_manager
    orders_kinds: true
    file: |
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
