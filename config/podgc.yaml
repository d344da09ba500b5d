# podgc's config: every key, with its default. Flags override this file. The manual's glossary.md defines the terms.
# Preview a change with `podgc plan --config FILE`, and apply it with `systemctl reload podgc`.

# Maximum number of terminated pods to retain. 0 means no limit.
# If unset: 10000, or 80% of the built-in collector's threshold if that is less.
# threshold: 10000
# kube-controller-manager's --terminated-pod-gc-threshold; 0 if it is disabled. If unset, podgc detects it.
# builtInThreshold: 12500
# Minimum time between a pod's finish and its deletion.
minAge: 1m
# The oldest pods are deleted first, by the time at which they were `created` or `finished`.
order: created
# Pods with these causes are deleted before all others, in this order.
# Causes: evicted, shutdown, preempted, rejected, failed, succeeded.
deleteFirst: [evicted]
# Also delete orphaned, out-of-service and unscheduled pods, as the built-in collector does.
nodeRules: false
# Obey the label or annotation podgc/keep on a pod or on its Namespace.
# If false, podgc/keep is ignored, and podgc/ttl can only shorten a rule's ttl.
honorKeep: true
# Retain a terminated pod while its controller may still need it, or while it owns a pod that is not due.
waitForSiblings: true
# Time allowed for a controller such as Tekton to read a terminated pod's result. A rule's minAge replaces it.
controllerGracePeriod: 1h
# Maximum time after a pod's finish for which podgc/keep, podgc/ttl or waitForSiblings retains it. If unset, there is no limit.
# maxKeep: 30d
# Save this many last log lines of each container of a pod that did not succeed. Requires kubernetes/rbac-logs.yaml.
saveLogs: 0

# A keep rule applies wherever it is in the list. Of the other rules, only the first that matches applies to a pod.
rules: []
#  - name: debris
#    match:                  # a pod must satisfy every field; without match, every pod matches
#      namespaces: ["ci-*"]
#      labels: "tier notin (release)"
#      ownerKinds: [ReplicaSet, DaemonSet]
#      causes: [evicted, rejected]
#      namespaceLabels: "env!=production"
#      reasons: [Evicted, "OutOf*"]
#      exitCodes: [137]
#    exclude: {labels: debug}  # has the same fields as match
#    ttl: 1h                 # counted from when the pod finished
#    max: 3                  # pods to retain per group; 0 retains none
#    per: owner              # or workload, namespace, or cluster (the default)
#    minAge: 10m             # overrides the global key
#    waitForSiblings: false  # overrides the global key
#    dryRun: true            # only log and count what it would delete
#  - name: databases
#    match: {labels: "app=postgres"}
#    keep: always            # or unlessEvicted
#    saveLogs: 200           # overrides the global key, and also applies to succeeded pods

# Delay before a new policy takes effect if it removes a keep rule's protection from any pod, or if the additional
# pods that it would delete are more than 100 and more than 10% of all terminated pods. 0 disables the delay.
brake: 30m

# Create Events in the namespaces where pods were deleted. Requires kubernetes/rbac-events.yaml.
events: false

# Pods deleted per second (-1 means no limit), and in one burst after an idle period.
kubeApiQps: 200
kubeApiBurst: 200

# The keys below require a restart. A reload that changes one is rejected.

# If kubeconfig is empty: $KUBECONFIG, or else ~/.kube/config, or else in-cluster credentials.
# If context is empty: the kubeconfig's current context.
kubeconfig: ""
context: ""
# Namespace of the Lease podgc and the ConfigMap podgc-state.
homeNamespace: kube-system
# Delete only while holding that Lease.
leaderElect: true

# Address for /metrics, /healthz and /readyz. Before using a non-loopback address, set the three files below.
listen: 127.0.0.1:10357
tlsCertFile: ""
tlsPrivateKeyFile: ""
bearerTokenFile: ""

# Format of the log on stderr: text or json.
logFormat: text
# Also print each history line to stdout, for a log pipeline.
historyToStdout: false

# Record each pod that did not succeed, and each pod that podgc deletes.
# If historyDir is empty: $STATE_DIRECTORY, or else $XDG_STATE_HOME/podgc.
history: true
historyDir: ""
historyMaxSize: 256Mi
