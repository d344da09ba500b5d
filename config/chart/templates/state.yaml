# The agents write the contents of both objects, so applying them again changes nothing. The chart includes them so that an uninstall deletes them.
apiVersion: v1
kind: ConfigMap
{{ include "podgc.metadata" (list . "podgc-state") }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
{{ include "podgc.metadata" (list . "podgc") }}
