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
  # Other clusters and what they run on, then backups and what makes or keeps them.
  - kinds:
      - clusters.eks.aws.*upbound.io
      - nodegroups.eks.aws.*upbound.io
      - fargateprofiles.eks.aws.*upbound.io
      - addons.eks.aws.*upbound.io
      - capabilities.eks.aws.*upbound.io
      - "*.backup.aws.*upbound.io"
      - backuppolicies.efs.aws.*upbound.io
      - vault*.glacier.aws.*upbound.io
      - ebssnapshot*.ec2.aws.*upbound.io
      - dbsnapshotcopies.rds.aws.*upbound.io
      - dbinstanceautomatedbackupsreplications.rds.aws.*upbound.io
    effect: out_of_bounds
    source: https://github.com/crossplane-contrib/provider-upjet-aws/tree/main/package/crds
  - kinds:
      - clusters.container*.gcp.*upbound.io
      - nodepools.container*.gcp.*upbound.io
      - memberships.gkehub.gcp.*upbound.io
      - backupbackupplans.gke.gcp.*upbound.io
      - backupschedules.spanner.gcp.*upbound.io
    effect: out_of_bounds
    source: https://github.com/crossplane-contrib/provider-upjet-gcp/tree/main/package/crds
  - kinds:
      - "*.containerservice.azure.*upbound.io"
      - "*.dataprotection.azure.*upbound.io"
      - "*.recoveryservices.azure.*upbound.io"
    effect: out_of_bounds
    source: https://github.com/crossplane-contrib/provider-upjet-azure/tree/main/package/crds
  # Identities, firewall rules and DNS records.
  - kinds:
      - role*.iam.aws.*upbound.io
      - policies.iam.aws.*upbound.io
      - group*.iam.aws.*upbound.io
      - users.iam.aws.*upbound.io
      - usergroupmemberships.iam.aws.*upbound.io
      - userpolicyattachments.iam.aws.*upbound.io
      - accesskeys.iam.aws.*upbound.io
      - instanceprofiles.iam.aws.*upbound.io
      - openidconnectproviders.iam.aws.*upbound.io
      - servicelinkedroles.iam.aws.*upbound.io
      - securitygroup*.ec2.aws.*upbound.io
      - accessentries.eks.aws.*upbound.io
      - accesspolicyassociations.eks.aws.*upbound.io
      - podidentityassociations.eks.aws.*upbound.io
      - records.route53.aws.*upbound.io
      - healthchecks.route53.aws.*upbound.io
    effect: reaches_outside
    holds_data: false
    source: https://github.com/crossplane-contrib/provider-upjet-aws/tree/main/package/crds
  - kinds:
      - "*iammembers.*.gcp.*upbound.io"
      - "*iamcustomroles.cloudplatform.gcp.*upbound.io"
      - serviceaccount*.cloudplatform.gcp.*upbound.io
      - "*.iam.gcp.*upbound.io"
      - "*firewall*.compute.gcp.*upbound.io"
      - recordsets.dns.gcp.*upbound.io
    effect: reaches_outside
    holds_data: false
    source: https://github.com/crossplane-contrib/provider-upjet-gcp/tree/main/package/crds
  - kinds:
      - roleassignments.authorization.azure.*upbound.io
      - roledefinitions.authorization.azure.*upbound.io
      - "*.managedidentity.azure.*upbound.io"
      - securitygroups.network.azure.*upbound.io
      - securityrules.network.azure.*upbound.io
      - "*securitygroupassociations.network.azure.*upbound.io"
      - "*dns*records.network.azure.*upbound.io"
    effect: reaches_outside
    holds_data: false
    source: https://github.com/crossplane-contrib/provider-upjet-azure/tree/main/package/crds
  # Credentials, and the records of who uses them.
  - kinds:
      - providerconfig*.*upbound.io
      - clusterproviderconfigs.*upbound.io
      - providerconfig*.*crossplane.io
      - clusterproviderconfigs.*crossplane.io
    effect: reaches_outside
    holds_data: false
    source: https://github.com/crossplane/crossplane-runtime/blob/main/pkg/reconciler/providerconfig/reconciler.go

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
