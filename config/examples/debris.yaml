# For pods that a node evicted or rejected and that their controller has replaced. Three per owner are retained for a day,
# for debugging. An eviction loop then cannot fill the threshold and cause other tenants' Job pods to be deleted.
rules:
  - name: debris
    match:
      causes: [evicted, rejected, shutdown, preempted]
      ownerKinds: [ReplicaSet, DaemonSet]
    ttl: 1d
    max: 3
    per: owner
