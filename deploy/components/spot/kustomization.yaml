# Workers prefer the spot nodes of GKE, AKS, EKS and Karpenter. The coordinator, whose loss costs more, avoids them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: workers.yaml
  - path: coordinator.yaml
