# A server, and a test job that starts once it is healthy. run_job.sh runs both, and removes them.
name: tensorwell

services:
  # It has no TLS or token, so it publishes no port: only the job reaches it.
  tensorwell:
    image: &image ${TENSORWELL_IMAGE:-tensorwell}
    build: ..
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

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
