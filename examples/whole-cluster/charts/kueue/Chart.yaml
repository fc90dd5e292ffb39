apiVersion: v2
name: kueue
description: Stands in for the real chart, with its templated CRDs and its webhooks
version: 1.0.0
