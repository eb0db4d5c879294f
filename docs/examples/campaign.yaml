# Two releases for a night: zkcheck campaign campaign.yaml --budget 8h --out tonight
version: 1
releases: [3.8.4, 3.9.5]
workloads: [register, set, lock, mixed]
faults:
  - partition-leader, halves
  - kill:leader, pause
  - mid-sync
  - cut-clients, expire-session
seeds: 100
duration: 15s
ensemble:
  servers: 3
  observers: 1
  config:
    snapCount: 1000
