# Lets the coordinator reach S3, with the AWS_ variables in the Secret lockstep-s3. Workers need neither.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
patches:
  - path: coordinator.yaml
