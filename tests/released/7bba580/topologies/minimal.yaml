# Three workers. A control plane is implied.
pools:
  workers: 3
