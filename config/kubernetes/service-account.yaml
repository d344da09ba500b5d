# An identity for clusters that do not sign client certificates. The token does not expire: to revoke it,
# delete the Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podgc
  namespace: kube-system
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: podgc-token
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: podgc
