# Gives deletions their own queue in the API server, so that they starve neither other clients nor podgc's Lease renewals.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: podgc
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 200}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: podgc-lease
spec:
  # The built-in system-leader-election does the same for the service account.
  matchingPrecedence: 190
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: User, user: {name: podgc}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [kube-system]
          verbs: [get, create, update]
        # Reading the pause must not be queued behind the deletions that it should stop.
        - apiGroups: [""]
          resources: [configmaps]
          namespaces: [kube-system]
          verbs: [get, update]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: podgc
spec:
  # Takes precedence over the built-in FlowSchema kube-system-service-accounts (900).
  matchingPrecedence: 890
  priorityLevelConfiguration: {name: podgc}
  rules:
    - subjects:
        - {kind: User, user: {name: podgc}}
        - {kind: ServiceAccount, serviceAccount: {namespace: kube-system, name: podgc}}
      resourceRules:
        - apiGroups: [""]
          resources: [pods, pods/status, nodes, namespaces]
          namespaces: ["*"]
          clusterScope: true
          verbs: ["*"]
