# What does one part at half its speed cost a training step on 128 GPUs?
scenario: training
points:
  - {}
  - {changes: {link: "node5/nic:nic3-*", bandwidth: 50%}}
  - {changes: {link: "node5/pcie:gpu3-*", bandwidth: 50%}}
  - {changes: {link: "node5/nvswitch:gpu3-*", bandwidth: 50%}}
  - {changes: {host: node5/gpu3, speed: 50%}}
baseline: {changes: null}
