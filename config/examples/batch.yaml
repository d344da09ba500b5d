# For a CI or batch cluster. Order by finish time, so that a long job that has just finished does not count as the oldest.
order: finished
rules:
  - name: releases
    match: {labels: "tier=release"}
    keep: always
  - name: passed
    match: {namespaces: ["ci-*"], causes: [succeeded]}
    ttl: 1h
  - name: failed
    match: {namespaces: ["ci-*"]}
    ttl: 3d
    max: 200
    per: namespace
