{{- if .Values.terminatedOnlyPolicy.enabled -}}
# Prevents a stolen token from deleting a live pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "podgc.clusterMetadata" (list . "podgc-terminated-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
  matchConditions:
    - name: is-podgc
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:podgc'
  validations:
    - expression: oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']
      message: podgc may delete only pods whose phase is Succeeded or Failed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "podgc.clusterMetadata" (list . "podgc-terminated-only") }}
spec:
  policyName: podgc-terminated-only
  validationActions: [Deny]
{{- end }}
