apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep-serve
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: serve}
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxUnavailable: 0} # the old model answers until the new one does
  selector:
    matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
        app.kubernetes.io/component: serve
        lockstep/volume: mounted
    spec:
      terminationGracePeriodSeconds: 40 # the drain delay, and a request's 30 s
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
        - name: serve
          image: localhost/lockstep:dev
          command: [lockstep, serve, "--listen=:8080", --drain-delay=5s]
          workingDir: /volume
          envFrom:
            - configMapRef: {name: lockstep-serve}
          env:
            - name: LOCKSTEP_API_TOKEN
              valueFrom:
                secretKeyRef: {name: lockstep-api-token, key: token}
            - name: LOCKSTEP_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 100m, memory: 128Mi, ephemeral-storage: 256Mi}
            limits: {cpu: 2, memory: 2Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe: # allows slow answers, since every core may be busy
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: volume, mountPath: /volume, readOnly: true}
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: volume
          persistentVolumeClaim: {claimName: lockstep}
        - name: spool
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: lockstep-serve
  labels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: serve}
spec:
  selector: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8080}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lockstep-serve
  labels: {app.kubernetes.io/name: lockstep}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: serve}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}] # from anywhere, since the token decides who is answered
