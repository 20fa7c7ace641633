# A server, and a test job that starts once it is healthy:
#   docker compose -f deploy/compose.yaml run --rm test
name: tensorwell

services:
  tensorwell:
    image: &image ${TENSORWELL_IMAGE:-tensorwell}
    build: ..
    ports:
      - 127.0.0.1:50051:50051
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped
    # Longer than the server's --grace-seconds.
    stop_grace_period: 30s

  # Put your own image and test command here, and keep the rest.
  test:
    image: *image
    pull_policy: never
    profiles: [test]
    depends_on:
      tensorwell:
        condition: service_healthy
    environment:
      TENSORWELL_SERVER: tensorwell:50051
    healthcheck:
      disable: true
    command:
      - sh
      - -ec
      - |
        tensorwell fill normal --shape 4,3,3 --seed 1 -o /tmp/matrices.npy
        tensorwell det /tmp/matrices.npy
