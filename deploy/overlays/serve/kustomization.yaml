# Serves the sample's model. Apply it after the base has trained that model.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components: [../../components/serve]
configMapGenerator:
  - name: lockstep-serve
    literals: [LOCKSTEP_MODEL=runs/sample/model.safetensors]
