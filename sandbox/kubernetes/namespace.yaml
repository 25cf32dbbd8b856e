apiVersion: v1
kind: Namespace
metadata:
  name: belay
  labels:
    # The pods are not privileged, but no stricter level lets them make namespaces.
    pod-security.kubernetes.io/enforce: privileged
---
# Bind this to whoever runs Belay. Trust them as you would an admin of the nodes:
# the label above lets them make any pod here.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: belay, namespace: belay}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete, deletecollection]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list]}
