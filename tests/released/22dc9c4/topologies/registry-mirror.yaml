# Pulls from Docker Hub try a cache first, and localhost:5001 means a registry container on kind's network.
name: mirror
registries:
  docker.io:
    mirrors: ["${MIRROR:-http://cache:5000}"]
  localhost:5001:
    mirrors: ["http://kind-registry:5000"]

pools:
  workers: 1
