# With changesets on main, this keeps a pull request that turns them into versions. Merging that publishes them.
name: Release

on:
  workflow_run:
    workflows: [CI]
    types: [completed]
    branches: [main]

permissions: {}

concurrency: release

jobs:
  packages:
    if: github.event.workflow_run.conclusion == 'success' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: write
    outputs:
      published: ${{ steps.changesets.outputs['published-packages'] }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci
      # Only from here on, and only for our own packages, does npm use the registry that needs a token.
      - uses: actions/setup-node@v4
        with:
          registry-url: ${{ vars.NPM_REGISTRY }}
          scope: '@sluice'
      # main may have moved on since CI began. Its own run of CI releases it then.
      - id: changesets
        if: github.event.workflow_run.head_sha == github.sha
        uses: changesets/action@v2
        with:
          version-script: npm run release:version
          publish-script: npm run release:publish
          pr-title: Release the changed packages
          commit-message: Release the changed packages
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

  # The image and the chart have the command's version.
  image:
    needs: packages
    if: contains(needs.packages.outputs.published, '"@sluice/cli"') && vars.REGISTRY != ''
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      # A host and a path, such as example.com/team.
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - name: Log in
        run: docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - name: Push the image and the chart
        run: |
          version=$(jq -r .version packages/cli/package.json)
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$REGISTRY/sluice:$version" --push .
          sed -i "s|repository: sluice$|repository: $REGISTRY/sluice|" packages/chart/values.yaml
          helm package packages/chart
          helm push "sluice-$version.tgz" "oci://$REGISTRY/charts"
