version: 1
name: deposed-leader
about: A leader that has not yet noticed its successor answers sync, then serves a stale read.
issue: ZOOKEEPER-1675
ensemble:
  # The old leader stays in the dark for this many ticks.
  config: {syncLimit: 75}
final-audit: false
steps:
  - roles: {L: leader, F: follower, G: follower}
  - {connect: B, server: L}
  - {create: /r, value: R1, client: B}
  - {fault: isolate, servers: L, mode: half-open, note: only the followers see the links break}
  - {wait: quorum, servers: [F, G], as: N}
  - {connect: A, server: N}
  - {write: /r, value: R2, client: A}
  # A release that makes sync a quorum operation would give no answer here.
  - {sync: /r, client: B, outcome: any, timeout: 2s}
  - {read: /r, client: B, outcome: any, timeout: 2s}
