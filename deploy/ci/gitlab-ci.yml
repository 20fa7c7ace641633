# Tensorwell as a service container. Copy this job to your project's .gitlab-ci.yml, and set the
# CI/CD variable TENSORWELL_IMAGE to the image that you published.
test:
  image: python:3.12
  services:
    # The runner waits for the port that the image exposes.
    - name: $TENSORWELL_IMAGE
      alias: tensorwell
  variables:
    TENSORWELL_SERVER: tensorwell:50051
  script:
    - pip install -r requirements.txt
    - pytest
