# For stateful servers whose operator decides when a pod may be deleted. An evicted pod has already lost its
# local data and only blocks its replacement, so it is deleted.
rules:
  - name: shuffle-servers
    match: {labels: "uniffle.apache.org/shuffle-server=true"}
    keep: unlessEvicted
  - name: evicted-shuffle-servers
    match: {labels: "uniffle.apache.org/shuffle-server=true", causes: [evicted]}
    max: 0
