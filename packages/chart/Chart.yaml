apiVersion: v2
name: sluice
description: Job queueing for Kubernetes, with Kueue's API
type: application
kubeVersion: '>=1.31.0-0'
# Both are the version of @sluice/cli. `npm run generate` sets them.
version: 0.1.0
appVersion: 0.1.0
