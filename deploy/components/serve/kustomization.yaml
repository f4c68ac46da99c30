# Serves a model from the volume, to holders of the token in the Secret lockstep-api-token.
# The kustomization that uses this names the model, as LOCKSTEP_MODEL in a ConfigMap lockstep-serve.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [serve.yaml]
