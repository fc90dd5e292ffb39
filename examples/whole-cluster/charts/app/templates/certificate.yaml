apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: acme }
---
# It is never issued, so its Challenge keeps a TXT record.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: "{{ .Release.Name }}" }
spec:
  secretName: tls
  issuerRef: { name: acme }
