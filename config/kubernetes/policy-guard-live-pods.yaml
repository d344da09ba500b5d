# Optional. Nobody may delete a live pod with the label podgc/guard=true, not even its own controller. Once it
# is Evicted or otherwise terminated, anybody may. Needs Kubernetes 1.30.
# The Eviction API (kubectl drain) is not a DELETE and is not blocked. Use a PodDisruptionBudget for that.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podgc-guard-live-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {podgc/guard: "true"}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
  matchConditions:
    - name: is-not-a-kubelet
      expression: "!('system:nodes' in request.userInfo.?groups.orValue([]))"
  variables:
    - name: terminated
      expression: oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']
    # A deletion that has started cannot be undone. Refusing its final request would leave the pod stuck in Terminating.
    - name: podIsGoing
      expression: has(oldObject.metadata.deletionTimestamp)
    # The control plane sets a condition on a pod before deleting it for a node or device taint, or for preemption.
    # Refusing that deletion would prevent the pod from being replaced.
    - name: isDisplaced
      expression: >-
        oldObject.?status.?conditions.orValue([]).exists(c, c.type == 'DisruptionTarget' && c.status == 'True' &&
          c.?reason.orValue('') in ['DeletionByTaintManager', 'DeletionByDeviceTaintManager', 'PreemptionByScheduler'])
    - name: namespaceIsGoing
      expression: has(namespaceObject.metadata.deletionTimestamp)
  validations:
    - expression: variables.terminated || variables.podIsGoing || variables.isDisplaced || variables.namespaceIsGoing
      message: this pod is live and guarded; to delete it, first remove its label podgc/guard
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podgc-guard-live-pods
spec:
  policyName: podgc-guard-live-pods
  validationActions: [Deny]
