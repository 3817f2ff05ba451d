name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The oldest Node that the bootstrap supports. It fetches the newer one itself.
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/cache@v4
        with:
          path: ~/.cache/sluice
          key: toolchain-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('packages/sandbox/src/toolchain/programs.js') }}
      - run: .ci/run
