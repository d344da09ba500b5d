# Tenants set their own retention with podgc/ttl or podgc/keep, up to 30 days, and get Events about deleted pods.
maxKeep: 30d
events: true
rules:
  - name: out-of-memory
    match: {reasons: [OOMKilled]}
    ttl: 7d
  - name: last-runs
    match: {ownerKinds: [CronJob]}
    max: 3
    per: workload
  - name: the-rest
    exclude: {namespaceLabels: "env=production"}
    ttl: 1d
