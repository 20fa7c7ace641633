apiVersion: v1
kind: Service
metadata:
  name: tensorwell
  labels:
    app.kubernetes.io/name: tensorwell
spec:
  # Headless: DNS lists every ready pod and clients take turns over them. A cluster IP would
  # balance connections, and a gRPC client makes only one.
  clusterIP: None
  selector:
    app.kubernetes.io/name: tensorwell
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
    - name: metrics
      port: 9090
      targetPort: metrics
