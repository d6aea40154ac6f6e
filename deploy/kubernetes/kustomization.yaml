# kubectl apply -k deploy/kubernetes, once the Secrets of docs/kubernetes.md exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: ocrmill # the query in autoscaler.yaml names it too
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - pod-monitor.yaml # needs the Prometheus Operator
  - autoscaler.yaml # needs KEDA

# Build the image with EXTRA=postgres,s3, and name your copy here.
images:
  - { name: ocrmill, newName: registry.example.com/ocrmill, newTag: your-tag }

# Any other OCRMILL_ setting goes here. A change rolls the pods.
configMapGenerator:
  - name: ocrmill
    literals:
      - OCRMILL_FILES_URL=s3://your-bucket/ocrmill
      - OCRMILL_LOG_FORMAT=json
      - AWS_DEFAULT_REGION=us-east-1
