apiVersion: v2
name: widgets
description: An operator written on kopf, which keeps a cloud resource for each Widget
version: 1.0.0
