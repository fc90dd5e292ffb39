apiVersion: v2
name: widget-operator
description: An operator that keeps a cloud resource for each Widget, and some Widgets
version: 1.0.0
