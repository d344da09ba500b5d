# Restricts podgc's identity to deleting terminated pods, so that a stolen credential cannot delete a live pod.
# rbac-node-rules.yaml makes this ineffective, because it allows setting a pod to Failed first. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podgc-terminated-only
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
  matchConditions:
    - name: is-podgc
      expression: request.userInfo.username in ['podgc', 'system:serviceaccount:kube-system:podgc']
  validations:
    - expression: oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']
      message: podgc may delete only pods whose phase is Succeeded or Failed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podgc-terminated-only
spec:
  policyName: podgc-terminated-only
  validationActions: [Deny]
