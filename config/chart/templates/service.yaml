# The Service's name becomes the Prometheus job name, which the alerts and the dashboard expect to start with podgc.
apiVersion: v1
kind: Service
{{ include "podgc.metadata" (list . "podgc" (include "podgc.selector" . | fromYaml)) }}
spec:
  clusterIP: None
  # An agent whose cache is not synced is not ready, but must still be scraped.
  publishNotReadyAddresses: true
  selector: {{- include "podgc.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 10357, targetPort: metrics}
