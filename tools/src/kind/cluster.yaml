# The workers carry the labels that e2e/operators/lib/cluster.ts gives to simulated nodes.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  - role: worker
    labels: { example.com/block: only, example.com/rack: second, example.com/second: 'true' }
  - role: worker
    labels: { example.com/block: only, example.com/rack: second, example.com/second: 'true' }
  - role: worker
    labels: { example.com/block: only, example.com/rack: first, example.com/first: 'true' }
  - role: worker
    labels: { example.com/block: only, example.com/rack: first, example.com/first: 'true' }
