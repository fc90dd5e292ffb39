# No `controllers` entry: with one, a guard would advise deleting Kyverno's own roles before its uninstall.

finalizers:
  - name: kyverno.io/*webhooks
    class: guarding
    owner: Kyverno
    leaks: webhook configurations with no backend, which can refuse every write
    source: https://github.com/kyverno/kyverno/blob/v1.13.4/pkg/controllers/webhook/cleanup.go

# It is on Kyverno's own Deployments, accounts and roles, which are for the uninstall to delete.
in_use_finalizers: [kyverno.io/*webhooks]
inert: ["*.wgpolicyk8s.io", "*.openreports.io", "*.reports.kyverno.io"]
