apiVersion: v2
name: karpenter
description: Stands in for the real chart, with its CRDs in crds/
version: 1.0.0
