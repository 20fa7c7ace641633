apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# An overlay names the image that you published: see docs/deploy.md.
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
