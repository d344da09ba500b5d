# Replaces kube-controller-manager's pod garbage collector. Apply kubernetes/rbac-node-rules.yaml, start podgc,
# and then disable that controller as docs/built-in-collector.md describes.
threshold: 12500
nodeRules: true
