# Pods that terminate abnormally on a healthy node. tests/node/scenarios.hpp has the expected report for each.
apiVersion: v1
kind: Pod
metadata: {name: crash, labels: {scenario: crash}}
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: lab.invalid/busybox:1, command: [sh, -c, "seq 100; echo 'panic: boom'; exit 3"]}
---
apiVersion: v1
kind: Pod
metadata: {name: oom, labels: {scenario: oom}}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: lab.invalid/busybox:1
      # containerd misses a kill that comes before it has begun to listen for one.
      command: [sh, -c, "echo eating; sleep 10; exec tail /dev/zero"]
      resources: {limits: {memory: 30Mi}}
---
apiVersion: v1
kind: Pod
metadata: {name: init, labels: {scenario: init}}
spec:
  restartPolicy: Never
  initContainers:
    - {name: migrate, image: lab.invalid/busybox:1, command: [sh, -c, "echo no such table >&2; exit 2"]}
  containers:
    - {name: main, image: lab.invalid/busybox:1}
---
# The test sets activeDeadlineSeconds once this runs, as an emulator may take any time to start it.
apiVersion: v1
kind: Pod
metadata: {name: deadline, labels: {scenario: deadline}}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
    - {name: main, image: lab.invalid/busybox:1, command: [sh, -c, "echo working; exec sleep inf"]}
---
# It names its node, so no scheduler holds it back.
apiVersion: v1
kind: Pod
metadata: {name: rejection, labels: {scenario: rejection}}
spec:
  nodeName: localhost
  containers:
    - {name: main, image: lab.invalid/busybox:1, resources: {requests: {cpu: 64}}}
---
apiVersion: v1
kind: Pod
metadata: {name: emptydir, labels: {scenario: emptydir}}
spec:
  terminationGracePeriodSeconds: 1
  volumes: [{name: cache, emptyDir: {sizeLimit: 5Mi}}]
  containers:
    - name: main
      image: lab.invalid/busybox:1
      command: [sh, -c, "echo caching; fallocate -l 20M /cache/file; exec sleep inf"]
      volumeMounts: [{name: cache, mountPath: /cache}]
