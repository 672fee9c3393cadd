# Nodes that pull images through a cache and a mirror.
# kind-config starts the cache of docker.io. The mirror is a container of yours on kind's network.
allow: [needs-apply]
name: mirror
registries:
  docker.io: {cache: true}
  quay.io:
    mirrors: ["${MIRROR:-http://mirror:5000}"]

pools:
  workers: 1
