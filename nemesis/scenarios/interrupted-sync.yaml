version: 1
name: interrupted-sync
about: A follower takes the new epoch before it has the data, then wins an election on that epoch.
issue: ZOOKEEPER-4643
steps:
  - roles: {A: leader, B: follower, C: follower}
  - {connect: W, server: A}
  - {fault: isolate, servers: C, mode: reset, id: c-away}
  - {create: /n, count: 20, client: W}
  - {fault: isolate, servers: B, mode: reset, id: b-away}
  - {wait: looking, servers: A}
  - {fault: cut, from: A, to: C, one-way: true, port: quorum, after: {packet: NEWLEADER, from: A, to: C}}
  - {heal: c-away}
  - {wait: packet, packet: ACK-NEWLEADER, from: C, to: A}
  # No packet marks the end of what C does next. The pause shows that this is no narrow race.
  - {sleep: 300ms}
  - {fault: isolate, servers: A, mode: reset}
  - {heal: b-away}
  - {wait: quorum, servers: [B, C]}
  - {audit: all}
