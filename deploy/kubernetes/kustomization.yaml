# Three replicas on one Redis. docs/deployment.md says how to apply it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - winnow.yaml
  - redis.yaml
images:
  - name: winnow
    newName: winnow # your build of deploy/Dockerfile
    newTag: latest
# The map's name carries a hash, so a change of settings rolls the pods.
configMapGenerator:
  - name: winnow
    files: [settings.yaml]
