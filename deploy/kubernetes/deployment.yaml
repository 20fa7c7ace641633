apiVersion: apps/v1
kind: Deployment
metadata:
  name: tensorwell
  labels:
    app.kubernetes.io/name: tensorwell
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: tensorwell
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tensorwell
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # They would be TENSORWELL_* variables, which the server reads as flags.
      enableServiceLinks: false
      # Longer than TENSORWELL_GRACE_SECONDS.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tensorwell
      containers:
        - name: server
          image: tensorwell
          env:
            # Kubernetes probes in plaintext, so they get a port that stays so under TLS.
            - name: TENSORWELL_HEALTH_LISTEN
              value: "[::]:50052"
            - name: TENSORWELL_METRICS_LISTEN
              value: 0.0.0.0:9090
            - name: TENSORWELL_LOG_FORMAT
              value: json
            - name: TENSORWELL_GRACE_SECONDS
              value: "25"
          ports:
            - name: grpc
              containerPort: 50051
            - name: health
              containerPort: 50052
            - name: metrics
              containerPort: 9090
          readinessProbe:
            grpc:
              port: 50052
              service: tensorwell.v1.TensorService
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            grpc:
              port: 50052
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            # These also set the number of worker threads, and the memory that calls may hold.
            limits:
              cpu: "4"
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
