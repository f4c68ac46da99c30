# Serves a model from the volume, to holders of the token in the Secret lockstep-api-token.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [serve.yaml]
configMapGenerator:
  - name: lockstep-serve
    literals: [LOCKSTEP_MODEL=runs/sample/model.safetensors]
