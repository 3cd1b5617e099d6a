# One rack sends its data to the other over a shared trunk, and the receivers then work on it.
platform: two-racks
steps:
  - {id: copies, flows: shuffle.csv}
  - {id: everyone, collective: {op: barrier, ranks: b*}, after: [copies]}
  - {id: merge, compute: {host: b0, flops: 10Gf}, after: [everyone]}
