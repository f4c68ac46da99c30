# Lockstep's pods send and receive nothing but what a policy allows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lockstep
  labels: {app.kubernetes.io/name: lockstep}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lockstep}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lockstep-training
  labels: {app.kubernetes.io/name: lockstep}
spec:
  podSelector: &members
    matchLabels: {app.kubernetes.io/name: lockstep}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [coordinator, worker]}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: *members}]
      ports: &ports
        - {port: 7946, protocol: TCP} # gossip
        - {port: 7946, protocol: UDP}
        - {port: 7947, protocol: TCP} # the coordinator's gRPC, and the exchange between workers
    - from:
        - namespaceSelector:
            matchLabels: {lockstep/monitor: "true"}
      ports: [{port: 7940, protocol: TCP}]
  egress:
    - to: [{podSelector: *members}]
      ports: *ports
    - ports: # DNS, whose address differs between clusters
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
