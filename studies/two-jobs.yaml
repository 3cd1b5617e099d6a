# What do two jobs do to each other on a 4:1 spine, and does it help to pack them or to stagger them?
scenario:
  platform: {node: h100-nvswitch-8, nodes: 8, fabric: {kind: leaf-spine, oversubscription: 4}}
  jobs:
    - id: dense
      nodes: 4
      repeat: 4
      steps: &iteration
        - {id: compute, compute: {host: 0, duration: 30ms}}
        - {id: sync, collective: {op: all_reduce, size: 4GiB}, after: compute}
    - {id: other, nodes: 4, repeat: 4, steps: *iteration}
vary:
  jobs.dense.placement: [packed, spread]
  jobs.other.at: [0, 15ms, 30ms]
