controllers:
  # A managed resource's finalizer is its provider's, which no release installs.
  - name: Crossplane
    charts: [crossplane]
    images: [crossplane]
    kinds: ["category:claim", "category:composite", "*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
    finalizers: ["*.apiextensions.crossplane.io", "*.pkg.crossplane.io"]
    recipe: crossplane
    source: https://github.com/crossplane/crossplane/tree/main/cluster/charts/crossplane

finalizers:
  - name: finalizer.managedresource.crossplane.io
    class: guarding
    owner: the Crossplane provider
    leaks: the external resource
    cloud_id: ['metadata.annotations.crossplane\.io/external-name', 'status.atProvider.arn']
    # https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/managed/policies.go
    leaks_if_deleted:
      - fields: spec.deletionPolicy=Orphan
        unless: [spec.managementPolicies.*=Delete]
        leaks: the external resource, since its deletion policy is Orphan
      - fields: spec.managementPolicies.*!=
        unless: [spec.managementPolicies.*=Delete, spec.managementPolicies.*=*]
        leaks: the external resource, since its management policies leave out Delete
    source: https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/managed/reconciler.go
  - name: in-use.crossplane.io
    class: guarding
    owner: the Crossplane provider
    leaks: the external resources that still need these credentials to be deleted
    source: https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/providerconfig/reconciler.go
  - name: finalizer.providerconfigusage.crossplane.io
    class: guarding
    owner: the Crossplane provider
    leaks: the external resource, if its credentials go first
    cloud_id: ['resourceRef.name']
    source: https://github.com/crossplane/crossplane-runtime/blob/34d7896ced5301d71a96655b1dffcba64ebc9ec4/pkg/resource/providerconfig.go
  - name: finalizer.apiextensions.crossplane.io
    class: guarding
    owner: Crossplane
    leaks: the claim's composite and its external resources
    cloud_id: ['spec.resourceRef.name']
    takes_along: [spec.resourceRef]
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/claim/reconciler.go
  - name: composite.apiextensions.crossplane.io
    class: guarding
    owner: Crossplane
    leaks: the composite's external resources
    takes_along: ['spec.resourceRefs.*', 'spec.crossplane.resourceRefs.*']
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/composite/reconciler.go
  - name: usage.apiextensions.crossplane.io
    class: guarding
    owner: Crossplane
    leaks: an external resource that is deleted while another still uses it
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/protection/usage/reconciler.go
  - name: defined.apiextensions.crossplane.io
    class: guarding
    owner: Crossplane
    leaks: the external resources of the composites of this type
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/definition/reconciler.go
  - name: offered.apiextensions.crossplane.io
    class: guarding
    owner: Crossplane
    leaks: the external resources of the claims of this type
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/apiextensions/offered/reconciler.go
  - name: revision.pkg.crossplane.io
    class: harmless
    owner: Crossplane
    leaks: the package's entry in Crossplane's lock
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/pkg/revision/reconciler.go
  - name: lock.pkg.crossplane.io
    class: harmless
    owner: Crossplane
    source: https://github.com/crossplane/crossplane/blob/main/internal/controller/pkg/resolver/reconciler.go

kinds:
  # Other clusters.
  - kinds: ["clusters.eks.aws.*upbound.io", "clusters.container.gcp.*upbound.io", "kubernetesclusters.containerservice.azure.*upbound.io"]
    effect: out_of_bounds

ties:
  # https://github.com/crossplane/crossplane-runtime/blob/main/pkg/xcrd/schemas.go
  - { kinds: ["category:composite", "category:managed"], tie: made_by, targets: ["category:claim"], label: crossplane.io/claim-name, namespace: crossplane.io/claim-namespace }
  - { kinds: ["category:managed"], tie: needs, targets: ["*providerconfigs.*"], at: [spec.providerConfigRef] }
  - { kinds: ["*providerconfigs.*"], tie: needs, targets: [secrets], at: [spec.credentials.secretRef] }

recipes:
  - name: crossplane
    orders_kinds: true
    file: |
      description: Deletes Crossplane's claims, composites and managed resources, then the provider configs
      # Any CRD may join a category, so each step also asks for something that only Crossplane's objects have.
      steps:
        - name: claims
          action: delete
          kinds: ["category:claim"]
          namespaces: ["*"]
          finalizers: [finalizer.apiextensions.crossplane.io]
        # A claim does not wait for its composite, nor a composite for its parts. This step and `children_of`
        # follow them even when the recipe is narrowed to the claim's namespace or labels.
        - name: composites of claims
          action: delete
          kinds: ["category:composite"]
          namespaces: ["*"]
          names: ["*"]
          refers_to: claims
          via: spec.claimRef
        - name: composites
          action: delete
          kinds: ["category:composite"]
          namespaces: ["*"]
          names: ["*"]
          children_of: composites of claims
          finalizers: [composite.apiextensions.crossplane.io]
        # One that never connected has no finalizer, yet holds its provider config.
        - name: managed resources
          action: delete
          kinds: ["category:managed"]
          namespaces: ["*"]
          names: ["*"]
          children_of: composites of claims
          fields: spec.providerConfigRef.name!=
        # Each provider has its own group for these; the finalizer is what they share.
        - name: provider configs
          action: delete
          kinds: ["category:crossplane"]
          namespaces: ["*"]
          names: ["*"]
          finalizers: [in-use.crossplane.io]
