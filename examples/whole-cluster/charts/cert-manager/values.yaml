crdVersion: v1
crds:
  - { group: cert-manager.io, kind: Issuer, plural: issuers }
  - { group: cert-manager.io, kind: Certificate, plural: certificates }
  - { group: cert-manager.io, kind: CertificateRequest, plural: certificaterequests }
  - { group: acme.cert-manager.io, kind: Order, plural: orders }
  - { group: acme.cert-manager.io, kind: Challenge, plural: challenges }
