apiVersion: v2
name: queues
description: A cluster queue and what it refers to
version: 1.0.0
