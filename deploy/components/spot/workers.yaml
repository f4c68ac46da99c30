apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep-worker
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 15 # the shortest notice that these clouds give a pod
      tolerations:
        - {key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule}
        - {key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule}
        # A node that vanishes is not coming back, so its workers are replaced without the usual five minutes' wait.
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions: [{key: cloud.google.com/gke-spot, operator: In, values: ["true"]}]
            - weight: 100
              preference:
                matchExpressions: [{key: kubernetes.azure.com/scalesetpriority, operator: In, values: [spot]}]
            - weight: 100
              preference:
                matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}]
            - weight: 100
              preference:
                matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
      topologySpreadConstraints: # so that one reclaimed node takes few workers with it
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: lockstep, app.kubernetes.io/component: worker}
