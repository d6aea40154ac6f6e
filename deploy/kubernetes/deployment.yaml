apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocrmill
spec:
  # `replicas` is left to the autoscaler, since each apply would reset it.
  selector:
    matchLabels: { app.kubernetes.io/name: ocrmill }
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ocrmill }
    spec:
      # This covers the preStop pause, the drain and the exit.
      terminationGracePeriodSeconds: 50
      # The Service would otherwise set OCRMILL_PORT to tcp://…, which ocrmill reads as its own setting.
      enableServiceLinks: false
      # The pod's first process then reaps what a killed worker leaves behind.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: ocrmill }
      containers:
        - name: ocrmill
          image: ocrmill
          ports:
            - { name: http, containerPort: 8000 }
          envFrom:
            - configMapRef: { name: ocrmill }
            - secretRef: { name: ocrmill-bucket } # the AWS_ variables
          env:
            - name: OCRMILL_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: ocrmill-database, key: url }
            - { name: OCRMILL_TEAMS_FILE, value: /etc/ocrmill/teams.toml }
            - { name: OCRMILL_DRAIN_SECONDS, value: "25" }
            - { name: HOME, value: /tmp } # the image's own is read-only here
          # ocrmill counts its workers from these limits. Each of the four may grow to 1.4 GB.
          resources:
            requests: { cpu: "4", memory: 8Gi, ephemeral-storage: 20Gi }
            limits: { cpu: "4", memory: 8Gi }
          # The port refuses connections until the models have loaded. This allows five minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # After SIGTERM new work gets a 503, so the pod first waits for traffic to stop coming.
            preStop:
              exec: { command: [sleep, "10"] }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            # There is no subPath, with which a changed Secret would never reach the pod.
            - { name: teams, mountPath: /etc/ocrmill, readOnly: true }
      volumes:
        # These have no sizeLimit. Passing one evicts the pod, while a full disk only has it refuse work.
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: teams
          secret: { secretName: ocrmill-teams, defaultMode: 0440 }
