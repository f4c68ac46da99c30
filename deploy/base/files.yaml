# Scale this to 1 to get a pod in which `kubectl exec` can run `lockstep files` on the volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep-files
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: files}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: files}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
        app.kubernetes.io/component: files
        lockstep/volume: mounted
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service's variables, such as LOCKSTEP_PORT, could be read as flags
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAffinity: # the volume attaches to one node at a time, so pods that mount it share a node
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {lockstep/volume: mounted}
      containers:
        - name: files
          image: localhost/lockstep:dev
          command: [lockstep, files, wait]
          workingDir: /volume
          resources:
            requests: {cpu: 10m, memory: 64Mi, ephemeral-storage: 64Mi}
            limits: {cpu: 1, memory: 1Gi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: volume, mountPath: /volume}
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: volume
          persistentVolumeClaim: {claimName: lockstep}
        - name: spool
          emptyDir: {}
