apiVersion: v2
name: argo-cd
description: The CRDs and workloads that the real Argo CD programs stand behind in the tests.
version: 1.0.0
