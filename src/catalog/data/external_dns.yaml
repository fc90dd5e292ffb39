kinds:
  - kinds: [dnsendpoints.externaldns.k8s.io]
    effect: frees_infrastructure

addresses: [metadata.annotations.external-dns\.alpha\.kubernetes\.io/hostname]
holders: [dnsendpoints.externaldns.k8s.io]
# It has no finalizer, and looks for what has gone only once a minute.
dns_images: [external-dns]
