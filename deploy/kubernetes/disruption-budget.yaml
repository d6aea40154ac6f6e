apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ocrmill
spec:
  maxUnavailable: 1
  # All pods are unready while vLLM is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: ocrmill }
