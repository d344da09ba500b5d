# Replaces a Kyverno ClusterCleanupPolicy for terminated pods in namespaces with env=dev, and a policy that limits the ttl label.
maxKeep: 14d
rules:
  - name: development
    match: {namespaceLabels: "env=dev"}
    ttl: 30m
