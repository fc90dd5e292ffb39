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

kinds:
  - kinds: [pushsecrets.external-secrets.io]
    effect: reaches_outside
