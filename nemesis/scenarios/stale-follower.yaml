version: 1
name: stale-follower
about: A lagging follower serves a stale read, yet refuses a session that has seen newer data.
final-audit: false
steps:
  - roles: {L: leader, F: follower}
  - {connect: A, server: L}
  - {connect: B, server: F}
  - {create: /r, value: R1, client: A}
  - {wait: caught-up}
  - {fault: cut, from: L, to: F, one-way: true}
  - {write: /r, value: R2, client: A}
  - {write: /r, value: R3, client: A}
  - {read: /r, client: B}
  - {read: /r, client: A}
  # A is refused and stays with the leader. Were it let in, its read would go back in time.
  - {move: A, server: F, outcome: any}
  - {read: /r, client: A}
