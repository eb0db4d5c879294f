# A nightly campaign in three shards, as a GitHub Actions workflow for a clone of zkcheck.
name: campaign
on:
  schedule:
    - cron: "0 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: "17"}
      - run: go install ./cmd/zkcheck
      - run: >
          zkcheck campaign docs/examples/campaign.yaml --backend local --budget 2h
          --shard ${{ matrix.shard }}/3 --out shards/${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shards
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - run: go install ./cmd/zkcheck
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: shards, merge-multiple: true}
      - run: zkcheck merge shards/* --out merged
      - if: always()
        run: cat merged/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: campaign, path: merged}
