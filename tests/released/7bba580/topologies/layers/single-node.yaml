# Drops the pools of the files before it, which leaves the implied control plane.
pools: !reset
