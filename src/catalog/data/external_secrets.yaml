controllers:
  - name: External Secrets
    charts: [external-secrets]
    images: [external-secrets]
    defines: ["*.external-secrets.io"]
    finalizers: ["*.externalsecrets.io/*", externalsecrets.external-secrets.io/*]
    source: https://github.com/external-secrets/external-secrets/tree/main/deploy/charts/external-secrets

finalizers:
  - name: pushsecret.externalsecrets.io/finalizer
    class: guarding
    owner: External Secrets Operator
    leaks: the secrets that it pushed to the provider
    cloud_id: ['spec.data.*.match.remoteRef.remoteKey']
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/pushsecret/pushsecret_controller.go
  - name: secretstore.externalsecrets.io/finalizer
    class: guarding
    owner: External Secrets Operator
    leaks: the pushed secrets that still need this store to be deleted
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/secretstore/common.go
  - name: generatorstate.externalsecrets.io/finalizer
    class: guarding
    owner: External Secrets Operator
    leaks: what the generator created at its provider, such as a credential
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/generatorstate/generatorstate_controller.go
  - name: externalsecrets.external-secrets.io/externalsecret-cleanup
    class: guarding
    owner: External Secrets Operator
    leaks: the Secret or other object that it wrote, if its deletion policy is Delete
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/externalsecret/externalsecret_controller.go
  - name: externalsecrets.external-secrets.io/clusterexternalsecret-cleanup
    class: guarding
    owner: External Secrets Operator
    leaks: its ExternalSecrets, and its finalizers on their namespaces
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
  # On each Namespace in which a ClusterExternalSecret has an ExternalSecret.
  - name: externalsecrets.external-secrets.io/ces-*
    class: harmless
    owner: External Secrets Operator
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go

kinds:
  - kinds:
      - externalsecrets.external-secrets.io
      - clusterexternalsecrets.external-secrets.io
      - pushsecrets.external-secrets.io
      - generatorstates.generators.external-secrets.io
    effect: frees_infrastructure
  # It deletes its target, which may be of any kind.
  - kinds: [externalsecrets.external-secrets.io]
    fields: spec.target.deletionPolicy=Delete,spec.target.manifest.kind!=
    unless: [spec.target.manifest.kind=ConfigMap]
    effect: reaches_outside
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/externalsecret/externalsecret_controller_manifest.go
  - kinds: [pushsecrets.external-secrets.io]
    fields: spec.deletionPolicy=Delete
    effect: reaches_outside
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/pushsecret/pushsecret_controller.go
  # Only this generator revokes what it made.
  - kinds: [generatorstates.generators.external-secrets.io]
    fields: spec.resource.kind=Grafana
    effect: reaches_outside
    holds_data: false
    source: https://github.com/external-secrets/external-secrets/blob/main/generators/v1/grafana/grafana.go

ties:
  # With the policy Delete, the pushed secrets are also erased when their source goes.
  - kinds: [pushsecrets.external-secrets.io]
    tie: needs
    targets: [secrets]
    at: [spec.selector.secret]
    source: https://github.com/external-secrets/external-secrets/blob/main/pkg/controllers/pushsecret/pushsecret_controller.go
  - { kinds: [pushsecrets.external-secrets.io], tie: needs, targets: ["*secretstores.external-secrets.io"], at: [spec.secretStoreRefs.*] }
  # Each provider nests its credentials in its own way.
  - { kinds: ["*secretstores.external-secrets.io"], tie: needs, targets: [secrets], at: [spec.provider.*.auth.*, spec.provider.*.auth.*.*, spec.provider.*.authSecretRef.*] }

in_use_finalizers: [secretstore.externalsecrets.io/finalizer, externalsecrets.external-secrets.io/ces-*]
# Their Secrets go with them, and other controllers may need those to finish.
sources: [externalsecrets.external-secrets.io, clusterexternalsecrets.external-secrets.io]
