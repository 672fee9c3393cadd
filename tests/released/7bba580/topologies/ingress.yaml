# A node for an ingress controller, reached at localhost:8080 and localhost:8443.
name: ingress
pools:
  control-plane:
    labels: {ingress-ready: true}
    ports: ["127.0.0.1:8080:80", "127.0.0.1:8443:443"]
  workers: 2
