# A shell beside the chart's pods, whose image has none. It sees the node's processes, so that it can signal an agent.
apiVersion: v1
kind: Pod
metadata: {name: debug-shell}
spec:
  hostPID: true
  containers:
    - {name: main, image: lab.invalid/busybox:1}
