# Leaves 100 MiB free on the node. No eviction frees a hostPath, so the kubelet goes on to evict every pod.
apiVersion: v1
kind: Pod
metadata: {name: filler}
spec:
  restartPolicy: Never
  volumes: [{name: node, hostPath: {path: /var/tmp}}]
  containers:
    - name: main
      image: lab.invalid/busybox:1
      command: [sh, -c, "fallocate -l $(( `stat -f -c '%a * %S' /node` - 100 * 1024 * 1024 )) /node/ballast"]
      volumeMounts: [{name: node, mountPath: /node}]
