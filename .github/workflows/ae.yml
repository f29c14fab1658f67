# ae's tests on each system that it supports. .ci/run has every other check.
name: ae

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # The oldest that Cargo.toml allows.
  RUST: "1.95.0"
  # Tests run side by side, and together hold more descriptors than some systems allow at first.
  TEST: ulimit -n 8192 && cargo test --locked -p ae --all-features --no-fail-fast

jobs:
  hosted:
    name: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"
      - run: ${{ env.TEST }}

  freebsd:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: vmactions/freebsd-vm@v1
        with:
          copyback: false
          prepare: pkg install -y curl
          run: |
            set -e
            curl -sSf -o /tmp/rustup.sh https://sh.rustup.rs
            sh /tmp/rustup.sh -y --profile minimal --default-toolchain ${{ env.RUST }}
            . "$HOME/.cargo/env"
            ${{ env.TEST }}

  illumos:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: vmactions/omnios-vm@v1
        with:
          copyback: false
          prepare: pkg install build-essential
          run: |
            set -e
            curl -sSf -o /tmp/rustup.sh https://sh.rustup.rs
            bash /tmp/rustup.sh -y --profile minimal --default-toolchain ${{ env.RUST }}
            . "$HOME/.cargo/env"
            ${{ env.TEST }}
