{{- /* podgc/keep prevents the running agents from deleting the failed pod before its log is read. */}}
{{- $annotations := dict "podgc/config" (include "podgc.config" .) "podgc/keep" "true" }}
{{- $annotations = merge $annotations (default dict .Values.podAnnotations) }}
{{- /* The name includes a hash of the values, because a Job is immutable and `kubectl apply` would try to update it. */}}
{{- $name := list .Values .Chart.Version | toJson | sha256sum | trunc 10 | printf "podgc-check-%s" -}}
# Validates the config with podgc before Helm changes anything. The config is in an annotation, because its ConfigMap does not exist yet.
apiVersion: batch/v1
kind: Job
{{ include "podgc.metadata" (list . $name) }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  # Helm does not remove a failed hook, even on uninstall. These timeouts end a Job that cannot start, and leave time to read its log.
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {{- merge (include "podgc.labels" . | fromYaml) (default dict .Values.podLabels) | toYaml | nindent 8 }}
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      {{- include "podgc.pod" . | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: check
          {{- include "podgc.container" . | nindent 10 }}
          args: [check, --offline, --config, /etc/podgc/podgc.yaml]
          volumeMounts:
            - {name: config, mountPath: /etc/podgc, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - {path: podgc.yaml, fieldRef: {fieldPath: "metadata.annotations['podgc/config']"}}
