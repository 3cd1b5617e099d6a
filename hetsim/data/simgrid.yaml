# SimGrid's network models, as <config> settings.
# Source: SimGrid 4.1, src/kernel/resource/models/network_cm02.cpp.
cross_traffic: 0.05
defaults:
  network/model: LV08
  network/latency-factor: 1
  network/bandwidth-factor: 1
  network/weight-S: 0
  network/TCP-gamma: 4194304
  network/crosstraffic: "on"
  network/loopback-bw: 10000000000
  network/loopback-lat: 0
models:
  raw:
    network/TCP-gamma: 0
    network/crosstraffic: "off"
  CM02: {}
  LV08:
    network/latency-factor: 13.01
    network/bandwidth-factor: 0.97
    network/weight-S: 20537
  SMPI:
    network/latency-factor: "0:2.01467;257:1.95341;732:1.9503;1426:1.61075;3484:1.88101;5776:2.18796;9376:2.59299;15424:3.48845;65472:11.6436"
    network/bandwidth-factor: "0:0.812084;257:0.338112;732:0.341987;1426:0.608902;3484:0.77493;5776:1.08739;9376:0.58729;15424:0.697866;65472:0.940694"
    network/weight-S: 8775
