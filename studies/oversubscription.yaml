# Can the spine be oversubscribed? Spraying is the best case, and hashing (ECMP) depends on its seed.
scenario:
  platform: {node: h100-nvswitch-8, nodes: 16, fabric: {kind: leaf-spine}}
  steps:
    - {id: experts, collective: {op: all_to_all, size: 256MiB}}
    - {id: gradients, collective: {op: all_reduce, size: 4GiB}, after: experts}
vary:
  platform.fabric.routing: [spray, ecmp]
  platform.fabric.oversubscription: [1, 2, 4]
seeds: 5
durations: [experts, gradients]
baseline: {platform.fabric.oversubscription: 1}
