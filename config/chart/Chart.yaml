apiVersion: v2
name: podgc
description: Deletes terminated Kubernetes pods, Evicted ones first
type: application
version: 0.3.0
appVersion: 0.3.0
