version: 1
name: dirty-snapshot
about: A leader snapshots a write that only it has logged, and keeps it after being told to truncate.
issue: ZOOKEEPER-4837
ensemble:
  # How long L waits for followers that never come.
  config: {initLimit: 10}
steps:
  - roles: {L: leader, F: follower, G: follower}
  - {connect: W, server: L}
  - {wait: caught-up}
  - {fault: cut, from: L, one-way: true, port: quorum}
  - {create: /ghost, client: W, outcome: unknown, timeout: 300ms, note: only the leader logs it}
  - {fault: isolate, servers: all, mode: reset, port: quorum, replace: true}
  - {wait: snapshot, servers: L, note: it has won the election again}
  - {fault: isolate, servers: L, mode: reset, replace: true}
  - {wait: quorum, servers: [F, G]}
  - {audit: all}
