apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lockstep-s3
  labels: {app.kubernetes.io/name: lockstep}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: coordinator}
  policyTypes: [Egress]
  egress:
    - ports: [{protocol: TCP}] # a policy cannot name a host, and endpoints differ in their ports
