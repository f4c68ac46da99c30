apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-coordinator
spec:
  template:
    spec:
      containers:
        - name: coordinator
          envFrom:
            - secretRef: {name: lockstep-s3}
          env:
            - name: AWS_EC2_METADATA_DISABLED # a missing key must not fall back on the node's identity
              value: "true"
