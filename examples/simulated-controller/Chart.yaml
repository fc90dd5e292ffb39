apiVersion: v2
name: simulated-controller
description: Stands in for the chart of a third-party controller
version: 1.0.0
