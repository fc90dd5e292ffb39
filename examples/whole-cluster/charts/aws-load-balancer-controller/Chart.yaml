apiVersion: v2
name: aws-load-balancer-controller
description: Stands in for the real chart, with its CRD in crds/
version: 1.0.0
