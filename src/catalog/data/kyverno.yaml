finalizers:
  - name: kyverno.io/*webhooks
    class: guarding
    owner: Kyverno
    leaks: webhook configurations with no backend, which can refuse every write
    source: https://github.com/kyverno/kyverno/issues/11592

inert: ["*.wgpolicyk8s.io", "*.openreports.io", "*.reports.kyverno.io"]
