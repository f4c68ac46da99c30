# With --stay a worker never exits by itself, so Kubernetes does not restart it between runs.
# This is a Deployment because a Job would count an evicted worker's clean exit as a success, and not replace it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep-worker
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: worker}
spec:
  replicas: 4
  # Between runs no worker is ready, which must neither stall an update nor count as its failure.
  strategy: {type: Recreate}
  progressDeadlineSeconds: 2147483647
  selector:
    matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: worker}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true" # its temporary files are only copies of the coordinator's data
    spec:
      terminationGracePeriodSeconds: 30 # to hand back its work
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service's variables, such as LOCKSTEP_PORT, could be read as flags
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: localhost/lockstep:dev
          command: [worker, --stay, --join=lockstep-coordinator, "--listen=:7946", "--monitor=:7940"]
          env:
            - name: LOCKSTEP_TOKEN
              valueFrom:
                secretKeyRef: {name: lockstep-token, key: token}
            - name: LOCKSTEP_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          ports:
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: peers, containerPort: 7947}
            - {name: monitor, containerPort: 7940}
          resources:
            requests: {cpu: 250m, memory: 256Mi, ephemeral-storage: 1Gi}
            limits: {cpu: 1, memory: 2Gi}
          readinessProbe: # ready while it has a coordinator
            httpGet: {path: /readyz, port: monitor}
            timeoutSeconds: 5
          livenessProbe: # allows slow answers, since every core may be busy
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: spool
          emptyDir: {}
