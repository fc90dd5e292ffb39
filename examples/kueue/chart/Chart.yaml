apiVersion: v2
name: kueue
description: Stands in for Kueue's chart, with its templated CRDs and webhooks
version: 1.0.0
