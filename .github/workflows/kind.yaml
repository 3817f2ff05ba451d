name: kind

on:
  push:
    branches: [main]
  pull_request:
    paths: [Dockerfile, packages/chart/**, packages/manager/**, tools/src/kind/**, .github/workflows/kind.yaml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        operators: ['jobset,lws,mpi', 'training,kuberay', 'trainer,appwrapper']
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - run: npm run e2e:kind -- --operators="$OPERATORS"
        env:
          OPERATORS: ${{ matrix.operators }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ strategy.job-index }}
          path: e2e/logs
