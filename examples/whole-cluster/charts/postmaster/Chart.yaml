apiVersion: v2
name: postmaster
description: An in-house operator. Only its CRD and its role tell what it serves
version: 1.0.0
