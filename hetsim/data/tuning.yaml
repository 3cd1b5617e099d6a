# The figures by which the libraries rank algorithms and protocols. They choose; they predict nothing.
# Sources: src/graph/tuning.cc and search.cc of NCCL 2.30 and RCCL 2.21 (its default table).
# Triples are for LL, LL128 and Simple; times are in µs and rates in GB/s.
NCCL:
  ring: {base: [6.6, 14, 8.4], link: [0.6, 1.9, 3.4], pcie: [1, 2.5, 5.7], network: [2.7, 4, 14]}
  tree: {base: [6.8, 14, 8.4], link: [0.6, 1.25, 4], pcie: [1, 1.9, 4], network: [5, 8.5, 14]}
  nvls: {link: 25, network: 20.9}
  # One per power of two from 64 B.
  tree_correction:
    - [1, 1, 1, 1, .9, .8, .7, .7, .7, .7, .6, .5, .4, .4, .5, .6, .7, .8, .9, 1, 1, 1, 1]
    - [1, 1, 1, 1, 1, .9, .8, .8, .8, .7, .6, .6, .6, .6, .6, .6, .8, .9, .9, .9, .9, 1, 1]
    - [.9, .9, .9, .9, .9, .9, .9, .8, .7, .6, .6, .5, .5, .5, .5, .6, .7, .8, .7, .7, .8, .9, .9]
  ll_between_nodes: [39, 20.4]  # Two nodes; more.
  # `channel` is the rate of one channel in a node. Lists are for one, two and more nodes.
  generations:
    pascal: &old {channel: 20, ll: 39, ring_ll128: 20, tree_ll128: [20, 20, 20], tree: [26.5, 18.5, 10], plateau: 1.9}
    volta: *old
    ampere: &ampere {channel: 20, ll: 87.7, ring_ll128: 20, tree_ll128: [20, 20, 20], tree: [24, 23.6, 17.8], plateau: 1.4}
    ampere-pcie: *ampere
    hopper:
      {channel: 30, ll: 141, ring_ll128: 36.7, tree_ll128: [36.7, 36.7, 29], tree: [38.7, 41.4, 36], plateau: 1.4,
       nvls_ladder: [60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3], nvls_share: 0.85, nvls_tree: [0, 57.7, 45.5]}
    blackwell:
      {channel: 45, ll: 282, ring_ll128: 40, tree_ll128: [55.6, 31.67, 20], tree: [70, 42.8, 24], plateau: 1.4,
       nvls_ladder: [90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18], nvls_share: 0.74, nvls_tree: [0, 96, 80]}
RCCL:
  ring: {base: [12, 12, 17], link: [0.8, 2.2, 3.6], pcie: [2.2, 2.2, 5.7], network: [9.5, 19.8, 15.1], ratio: [0.04, 0.34, 1]}
  tree: {base: [12, 12, 17], link: [0.8, 1.4, 2.5], pcie: [2.2, 2.2, 5.7], network: [11.8, 18.2, 20.8], ratio: [0.04, 0.22, 0.91]}
  ll128: [cdna2, cdna3, cdna3-apu, cdna4]
  # Up to these sizes, one node of eight such GPUs runs the all-pairs algorithm.
  direct:
    cdna3: {all_reduce: 16MiB, all_gather: 4MiB}
    cdna4: {all_reduce: 16MiB, all_gather: 8MiB}
