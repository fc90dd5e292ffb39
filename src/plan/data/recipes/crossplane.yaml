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
