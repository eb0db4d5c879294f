version: 1
name: stranded-epoch
about: A would-be leader accepts two epochs that nobody hears of, and can never follow the older one that the others then form.
ensemble:
  # A server that can join at all does so within a second or two of this limit.
  config: {initLimit: 5}
steps:
  - roles: {A: leader, B: follower, C: follower}
  - {create: /n, server: A}
  - {wait: caught-up}
  - {fault: isolate, servers: C, mode: reset, before: {packet: LEADERINFO, from: C}, id: first}
  - {fault: isolate, servers: A, mode: reset, id: a-away}
  - {wait: fault, note: it has stored the epoch that it was about to propose}
  - {fault: isolate, servers: C, mode: reset, before: {packet: LEADERINFO, from: C}}
  - {heal: first}
  - {wait: fault, note: it has stored the next one too}
  - {heal: a-away}
  - {wait: quorum, servers: [A, B]}
  - {audit: all, timeout: 10s}
