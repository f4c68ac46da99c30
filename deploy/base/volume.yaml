apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep
  labels: {app.kubernetes.io/name: lockstep}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
