# The keys of podgc.yaml, except the paths, addresses and namespaces, which the chart sets.
# The ServiceAccount's permissions depend on nodeRules, saveLogs, events and leaderElect.
config: {}
#  threshold: 5000
#  rules:
#    - {name: debris, match: {causes: [evicted, rejected]}, ttl: 1d}

# The default is the image that `./dev image` builds.
image:
  repository: localhost/podgc
  # If empty: the chart's appVersion.
  tag: ""
  # sha256:...; overrides the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica is the leader, and the others are standbys.
replicas: 2

# A PersistentVolumeClaim for each replica's history. If disabled, the history is deleted with the pod.
# Kubernetes does not allow an upgrade to change these values.
persistence:
  enabled: true
  # Must exceed config.historyMaxSize, which is 256Mi by default.
  size: 1Gi
  # If empty: the cluster's default.
  storageClass: ""

# With 100,000 pods an agent uses 23 MiB, or 29 MiB while deleting a backlog, and under 0.1% of a core when idle.
# With 1,000,000 pods it uses 131 MiB. The limit leaves room to run `podgc history` in the same container.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}

metrics:
  # Require a bearer token, because /metrics contains the names of tenants' namespaces and owners.
  requireToken: true
  # An existing Secret with the key `token`. If empty, the chart creates the Secret podgc-metrics.
  tokenSecret: ""
  # A Secret with tls.crt and tls.key for the name podgc.NAMESPACE.svc, and ca.crt. If empty: plain HTTP.
  tlsSecret: ""

# serviceMonitor and prometheusRule require the Prometheus Operator. Set the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Restricts the ServiceAccount to deleting terminated pods. Requires Kubernetes 1.30. nodeRules makes it ineffective.
terminatedOnlyPolicy:
  enabled: true
# Gives deletions their own queue in the API server.
flowSchema:
  enabled: true

podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each start would make the history's files readable by the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
