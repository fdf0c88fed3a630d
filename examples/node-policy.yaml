# On the batch pool, pods with the label tier=batch and BestEffort pods yield to all others, and use the CPU that those leave.
# BestEffort pods also go first when memory runs short.
apiVersion: binnacle.dev/v1alpha1
kind: NodePolicy
metadata:
  name: batch
spec:
  nodeSelector:
    matchLabels: {pool: batch}
  latencyProtection:
    batchPods:
      matchLabels: {tier: batch}
  memoryEviction:
    thresholdPercent: 85
