apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-coordinator
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: coordinator}
spec:
  backoffLimit: 3 # each attempt resumes from the last checkpoint
  podReplacementPolicy: Failed # the old pod must have saved, and unlocked the run directory
  podFailurePolicy:
    rules:
      - action: Ignore # evicted, preempted, or its node has gone
        onPodConditions: [{type: DisruptionTarget}]
      - action: Ignore # stopped by SIGTERM, as when the pod is deleted
        onExitCodes: {containerName: coordinator, operator: In, values: [143]}
      - action: FailJob # an input error, which a retry cannot fix
        onExitCodes: {containerName: coordinator, operator: In, values: [2]}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
        app.kubernetes.io/component: coordinator
        lockstep/volume: mounted
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120 # to write a checkpoint of several gigabytes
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
        - name: coordinator
          image: localhost/lockstep:dev
          command: [coordinator, --config=/etc/lockstep/options.yaml, "--listen=:7946", "--dashboard=:7940"]
          workingDir: /volume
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
            - {name: grpc, containerPort: 7947}
            - {name: monitor, containerPort: 7940}
          resources:
            # Temporary files have no size limit, since a pod that exceeded one would be evicted and retried forever.
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 4Gi}
            limits: {cpu: 2, memory: 4Gi}
          readinessProbe: # ready once it has read the data
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 2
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
            - {name: volume, mountPath: /volume}
            - {name: options, mountPath: /etc/lockstep, readOnly: true}
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: volume
          persistentVolumeClaim: {claimName: lockstep}
        - name: options
          configMap: {name: lockstep-options}
        - name: spool
          emptyDir: {}
---
# The Service has a stable address, so a stale DNS cache cannot keep workers from a new coordinator.
apiVersion: v1
kind: Service
metadata:
  name: lockstep-coordinator
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: coordinator}
spec:
  selector: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: coordinator}
  publishNotReadyAddresses: true # workers join while the data is being read
  ports:
    - {name: gossip, port: 7946}
    - {name: gossip-udp, port: 7946, protocol: UDP}
    - {name: grpc, port: 7947}
