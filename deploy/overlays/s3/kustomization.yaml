# Reads the table from S3 and uploads the results. Put your own bucket in options.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components: [../../components/s3]
configMapGenerator:
  - {name: lockstep-options, behavior: replace, files: [options.yaml]}
