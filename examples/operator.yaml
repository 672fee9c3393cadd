# An operator that is built, loaded into the nodes and installed from its Helm chart.
# Not run by our tests: it needs helm, and your operator's Dockerfile and ./chart beside this file.
#   kind-config run operator.yaml --reset -- make e2e
allow: [needs-apply, missing-input]
name: operator
fastStart: true
loadImages:
  - {image: "operator:dev", build: .}
setup:
  - name: cert-manager
    helm: {chart: "oci://quay.io/jetstack/charts/cert-manager", namespace: cert-manager, set: {crds.enabled: true}}
    when: "${WEBHOOKS:-}"
  - helm:
      chart: ./chart
      namespace: operator
      set: {image: "operator:dev", imagePullPolicy: IfNotPresent}
onFailure:
  - run: [kubectl, logs, --namespace, operator, deployment/operator]
