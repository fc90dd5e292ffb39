apiVersion: v2
name: aws-ebs-csi-driver
description: Stands in for the real chart, with its CSIDriver and a pod on every node
version: 1.0.0
