apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-01-02T03:04:05Z"
    labels:
      app: web
      pod-template-hash: 6d4b
    name: web-6d4b-x2x7k
    namespace: shop
    ownerReferences:
    - controller: true
      kind: ReplicaSet
      name: web-6d4b
      uid: o-1
    resourceVersion: "41"
    uid: u-1
  spec:
    nodeName: node-1
  status:
    message: 'The node was low on resource:
      memory. Café.'
    phase: Failed
    reason: Evicted
    startTime: "2026-01-02T03:04:06Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podgc/keep: "true"
    creationTimestamp: "2026-01-01T00:00:00Z"
    name: report
    namespace: batch
    resourceVersion: "42"
    uid: u-2
  status:
    containerStatuses:
    - state:
        terminated:
          exitCode: 0
          finishedAt: "2026-01-01T01:00:00Z"
    phase: Succeeded
kind: List
