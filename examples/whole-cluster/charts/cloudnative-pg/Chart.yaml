apiVersion: v2
name: cloudnative-pg
description: Stands in for the real chart, with its kept CRDs
version: 1.0.0
