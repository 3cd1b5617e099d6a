# Written by tests/benchmark/accuracy.py. collectives.yaml says what each constant means.
# Fitted to 114 series of nccl-tests and rccl-tests from the sources in docs/accuracy.md.
all:
  launch: 5.45us
  link_hop: 1.42us
  link_efficiency: 0.948
  link_overlap: 0.765
  nvls_efficiency: 0.752
  network_hop: 21.6us
  network_chunk: 14.6us
  network_efficiency: 0.982
  network_overlap: 1.09
  network_message: 6.84us
  fill: 9.93us
  link_message: 0.356us
  through_cpu: 0.769
  ring_of_two: 0.876
  ring_across_nodes: 0.93
  ll_link_hop: 0.153
  ll128_link_hop: 0.415
  ll_network_hop: 0.4
  ll128_network_hop: 0.4
  ll_network_efficiency: 0.167
  ll_overlap: 1.14
  ll128_overlap: 0.96
  tree_network_hop: 0.798
  tree_network_overlap: 0.582
  nvls_link_hop: 4.08
  nvls_link_overlap: 0.889
  nvls_network_overlap: 0.546
  chain_link_hop: 0.344
  direct_link_hop: 6.71
  pairwise_link_hop: 1.03
  pairwise_link_efficiency: 0.978
  pairwise_link_overlap: 0.844
  pairwise_network_hop: 0.654
  pairwise_network_efficiency: 0.886
  pairwise_network_overlap: 0.997
  pairwise_through_cpu: 0.459
RCCL:
  link_hop: 1.32us
  ring_across_nodes: 0.971
  pairwise_link_efficiency: 0.997
ampere:
  launch: 6.73us
  link_hop: 1.51us
  link_efficiency: 0.971
  link_overlap: 0.671
infiniband:
  network_hop: 12.1us
  network_chunk: 8.82us
  network_efficiency: 0.99
  network_overlap: 1.05
  network_message: 4.95us
slingshot:
  network_hop: 8.8us
  network_chunk: 19.2us
  network_efficiency: 1
  network_overlap: 0.979
  network_message: 9.77us
efa:
  network_hop: 33.5us
  network_chunk: 20us
  network_efficiency: 0.957
  network_overlap: 1.24
hopper:
  launch: 2.96us
  link_hop: 0.751us
  link_overlap: 0.8
  nvls_efficiency: 0.817
tcpxo:
  network_hop: 36.4us
  network_chunk: 30.4us
  network_efficiency: 1
  network_overlap: 1.17
roce:
  network_hop: 37.5us
  network_chunk: 6.72us
  network_efficiency: 0.967
  network_overlap: 1.05
  network_message: 6.88us
cdna4:
  launch: 3.46us
  link_hop: 0.856us
  link_efficiency: 0.954
  link_overlap: 0.706
blackwell:
  launch: 7.57us
  link_hop: 1.79us
  link_efficiency: 0.868
  link_overlap: 0.781
  nvls_efficiency: 0.692
volta:
  launch: 5.91us
  link_hop: 2.18us
  link_efficiency: 0.991
  link_overlap: 0.672
cdna3:
  launch: 6.99us
  link_hop: 1.82us
  link_overlap: 0.897
cdna3-apu:
  launch: 6.73us
  link_hop: 1.36us
  link_efficiency: 0.955
  link_overlap: 0.853
