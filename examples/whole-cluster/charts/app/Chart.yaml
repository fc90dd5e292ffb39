apiVersion: v2
name: app
description: A web application with a load balancer, an autoscaler, a certificate and a disk
version: 1.0.0
