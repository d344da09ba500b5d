# Replaces kube-cleanup-operator with its defaults plus -delete-failed-after=24h and -ignore-owned-by-cronjobs.
rules:
  - name: evicted
    match: {causes: [evicted]}
    exclude: {ownerKinds: [CronJob]}
    ttl: 15m
  - name: orphaned
    match: {ownerKinds: [None]}
    ttl: 1h
  - name: successful
    match: {ownerKinds: [Job.batch], causes: [succeeded]}
    exclude: {ownerKinds: [CronJob]}
    ttl: 15m
  - name: failed
    match: {ownerKinds: [Job.batch]}
    exclude: {ownerKinds: [CronJob]}
    ttl: 24h
