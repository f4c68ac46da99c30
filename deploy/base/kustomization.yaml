# Trains the synthetic sample on a coordinator and four workers. It needs the Secret lockstep-token;
# see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - coordinator.yaml
  - workers.yaml
  - files.yaml
  - network.yaml
configMapGenerator:
  # The name gets a hash of the content, so a coordinator that is replaced mid-run finds the options it began with.
  - name: lockstep-options
    files: [options.yaml]
