# Any replica answers any route, so there is no session affinity.
apiVersion: v1
kind: Service
metadata:
  name: ocrmill
spec:
  selector: { app.kubernetes.io/name: ocrmill }
  ports:
    - { name: http, port: 8000, targetPort: http }
