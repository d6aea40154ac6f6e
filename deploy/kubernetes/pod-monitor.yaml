# Prometheus scrapes each pod, since through the Service it would get a different replica's counters each time.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ocrmill
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: ocrmill }
  jobLabel: app.kubernetes.io/name # gives job="ocrmill", which the alerts and the dashboard look for
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
      authorization:
        credentials: { name: ocrmill-metrics, key: key } # one of the teams file's metrics_keys
