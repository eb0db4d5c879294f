version: 1
name: control-wiped-disk
about: One of the two servers that logged some writes loses its disk, and forms a quorum with the third.
steps:
  - roles: {A: leader, B: follower, C: follower}
  - {fault: isolate, servers: C, mode: reset, id: lag}
  - {create: /n, count: 5, server: A}
  - {fault: isolate, servers: A, mode: reset}
  - {fault: wipe, servers: B, id: wiped}
  - {heal: wiped}
  - {heal: lag}
  - {wait: quorum, servers: [B, C]}
  - {create: /later, server: C}
  - {audit: all}
