# KEDA keeps the query here. A plain HPA would need a rule in the cluster's own metrics adapter.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ocrmill
spec:
  scaleTargetRef: { name: ocrmill }
  minReplicaCount: 2
  maxReplicaCount: 10 # each takes up to 5 of PostgreSQL's connections
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Pods leave slowly, since each cuts its streams and any upload that outlasts the drain.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # Every replica reports the whole backlog, so a sum would grow with each new pod.
        query: max(ocrmill_backlog_job_pages{job="ocrmill", namespace="ocrmill"})
        threshold: "500" # pages for each replica
        ignoreNullValues: "false" # no data is an error, and not an empty backlog
