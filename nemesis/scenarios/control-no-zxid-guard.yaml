version: 1
name: control-no-zxid-guard
about: A client that hides the last zxid it saw is let into an outdated server, and goes back in time.
ensemble:
  config: {syncLimit: 75}
final-audit: false
steps:
  - roles: {L: leader, F: follower, G: follower}
  - {connect: A, server: L}
  - {create: /r, value: R1, client: A}
  - {wait: caught-up}
  # A lagging follower would not do: it must ask the leader before it takes a session.
  - {fault: isolate, servers: L, mode: half-open, note: only the followers see the links break}
  - {wait: quorum, servers: [F, G], as: N}
  - {connect: B, server: N}
  - {write: /r, value: R2, client: B}
  - {move: A, server: N}
  - {read: /r, client: A}
  - {move: A, server: L, drop-zxid-guard: true}
  - {read: /r, client: A}
