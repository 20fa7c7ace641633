apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tensorwell
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tensorwell
