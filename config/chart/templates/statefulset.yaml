{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.metrics.tlsSecret) }}
{{- $labels := merge (include "podgc.selector" . | fromYaml) (include "podgc.labels" . | fromYaml) -}}
apiVersion: apps/v1
kind: StatefulSet
{{ include "podgc.metadata" (list . "podgc") }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: podgc
  # Otherwise a replica that is not ready would block the other replicas, and the update that fixes it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "podgc.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge $labels (default dict .Values.podLabels) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "podgc.pod" . | nindent 6 }}
      serviceAccountName: podgc
      terminationGracePeriodSeconds: 15
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          # Only a preference, so that both replicas can run on a single-node cluster.
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "podgc.selector" . | nindent 14 }}
      containers:
        - name: podgc
          {{- include "podgc.container" . | nindent 10 }}
          args: [run, --config, /etc/podgc/podgc.yaml]
          ports:
            - {name: metrics, containerPort: 10357}
          # /healthz fails when the event loop has been stalled for 15 s. An unreachable API server does not make it fail.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            initialDelaySeconds: 10
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/podgc, readOnly: true}
            - {name: history, mountPath: /var/lib/podgc}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ include "podgc.configName" . }}}
              {{- if .Values.metrics.requireToken }}
              - secret:
                  name: {{ include "podgc.tokenSecret" . }}
                  items: [{key: token, path: token}]
              {{- end }}
              {{- with .Values.metrics.tlsSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
  {{- if not .Values.persistence.enabled }}
        - {name: history, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: history}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
  {{- end }}
