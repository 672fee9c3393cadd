# A cluster for one test run, tuned to start quickly. `kind-config plan` lists what is set.
fastStart: true
pools:
  workers: 2
