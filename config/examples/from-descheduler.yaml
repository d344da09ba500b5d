# Replaces descheduler's RemoveFailedPods with reasons [NodeAffinity, OutOfcpu], excludeOwnerKinds [Job],
# minPodLifetimeSeconds 3600 and namespaces.exclude [kube-system].
rules:
  # `exclude` applies only if all of its fields match, so a second exception needs its own rule.
  - name: system
    match: {namespaces: [kube-system]}
    keep: always
  - name: failed
    match: {reasons: [NodeAffinity, OutOfcpu]}
    exclude: {ownerKinds: [Job]}
    ttl: 1h
