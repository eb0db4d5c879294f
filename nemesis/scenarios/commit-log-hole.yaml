version: 1
name: commit-log-hole
about: A server that caught up by DIFF becomes leader, and leaves those transactions out of the DIFF that it sends.
issue: ZOOKEEPER-4925
ensemble: {servers: 5}
steps:
  # Followers are named in order of id, so P has the highest and wins a tie.
  - roles: {L: leader, F: follower, G: follower, H: follower, P: follower}
  - {connect: W, server: L}
  - {fault: isolate, servers: F, mode: reset}
  - {create: /first, count: 5, client: W}
  - {wait: caught-up, servers: [L, P]}
  - {fault: isolate, servers: P, mode: reset, id: p-away}
  - {create: /second, count: 5, client: W}
  - {heal: p-away}
  - {wait: quorum, servers: [L, G, H, P]}
  - {create: /third, client: W}
  - {wait: caught-up, servers: [L, G, H, P]}
  - {fault: kill, servers: L}
  - {wait: leader, servers: P}
  - {audit: all}
