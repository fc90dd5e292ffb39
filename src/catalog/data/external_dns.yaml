kinds:
  - kinds: [dnsendpoints.externaldns.k8s.io]
    effect: frees_infrastructure

dns_names: [metadata.annotations.external-dns\.alpha\.kubernetes\.io/hostname, spec.endpoints.*.dnsName]
holders: [dnsendpoints.externaldns.k8s.io]
# It has no finalizer, and looks for what has gone only at each sync.
dns_images: [external-dns]
