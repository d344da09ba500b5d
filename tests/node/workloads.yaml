# A pod that crashes beforehand, and two that are healthy until full-disk.yaml is applied.
apiVersion: v1
kind: Pod
metadata: {name: crash, labels: {scenario: crash}}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: lab.invalid/busybox:1, command: [sh, -c, "echo 'panic: boom'; exit 3"]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {scenario: deployment}}
  template:
    metadata: {labels: {scenario: deployment}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: server, image: lab.invalid/busybox:1, command: [sh, -c, "echo serving; exec sleep inf"]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shipper}
spec:
  selector: {matchLabels: {scenario: daemonset}}
  template:
    metadata: {labels: {scenario: daemonset}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: tailer, image: lab.invalid/busybox:1, command: [sh, -c, "echo shipping; exec sleep inf"]}
