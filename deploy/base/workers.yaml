# With --stay a worker never exits by itself, so none is restarted when a run ends, or if it starts
# after that. In a Job, a worker that left politely on eviction would count as a success and not be replaced.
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
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true" # the spool holds only copies
    spec:
      terminationGracePeriodSeconds: 30 # to finish a task
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service's variables, such as LOCKSTEP_PORT, could pass for flags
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
          readinessProbe: # it has a coordinator
            httpGet: {path: /readyz, port: monitor}
            timeoutSeconds: 5
          livenessProbe: # patient, since every core may be busy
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
