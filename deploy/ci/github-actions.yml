# Tensorwell as a service container. Copy this to .github/workflows/ in your project, and set the
# repository variable TENSORWELL_IMAGE to the image that you published.
name: Tests

on: [push, pull_request]

permissions:
  contents: read
  packages: read # For a private image in GitHub's registry.

jobs:
  test:
    runs-on: ubuntu-latest
    services:
      # The job waits for the image's own health check.
      tensorwell:
        image: ${{ vars.TENSORWELL_IMAGE }}
        # Any free port of the runner's loopback, so that jobs may share a runner.
        ports:
          - 127.0.0.1::50051
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - run: pytest
        env:
          TENSORWELL_SERVER: 127.0.0.1:${{ job.services.tensorwell.ports['50051'] }}
