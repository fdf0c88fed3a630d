# On the batch pool, BestEffort pods get what the others leave of 65% of the CPUs, and go first when memory runs short.
apiVersion: binnacle.dev/v1alpha1
kind: NodePolicy
metadata:
  name: batch
spec:
  nodeSelector:
    matchLabels: {pool: batch}
  cpuSuppression:
    policy: cfsQuota
    thresholdPercent: 65
    minPercent: 5
  cpuIdle: true
  memoryEviction:
    thresholdPercent: 85
