apiVersion: v2
name: keda
description: Stands in for the real chart, with its templated CRDs
version: 1.0.0
