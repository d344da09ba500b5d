# For controllers that read a pod's result after it terminates. Deleting the pod too early fails the workflow or the job.
# By default podgc waits up to a day for Argo's label and an hour for other controllers. These rules wait longer.
rules:
  # Argo Workflows sets this label to true once it has read the pod.
  - name: argo-unread
    match: {labels: "workflows.argoproj.io/workflow,workflows.argoproj.io/completed!=true"}
    keep: always
  # Spark's pods are deleted after a day. A driver pod is deleted only after its executors.
  - name: spark
    match: {labels: "spark-role in (driver,executor)"}
    minAge: 1h
    ttl: 1d
