import { OPERATORS } from './operators.ts';

export interface KindOptions {
  readonly engine: string;
  readonly operators: readonly string[];
  /** A folder for the kubeconfig and the image. */
  readonly directory: string;
  /** More arguments for vitest. */
  readonly filters: readonly string[];
}

export const CLUSTER = '--name=sluice-e2e';
/** With a host in its name, Docker and Podman call it the same. */
const IMAGE = { repository: 'localhost/sluice', tag: 'e2e' };
const BUILT_IN = ['batch/job', 'pod', 'deployment', 'statefulset'];

/** The commands of a run, from the root, with KUBECONFIG in `directory`. */
export function stepsOf({ engine, operators, directory, filters }: KindOptions): string[][] {
  const image = `${IMAGE.repository}:${IMAGE.tag}`;
  const archive = `${directory}/image.tar`;
  const chosen = operators.map((name) => OPERATORS[name]!);
  const values = {
    controllerManager: { replicas: 2, manager: { image: { ...IMAGE, pullPolicy: 'Never' } } },
    managerConfig: {
      settings: {
        integrations: { frameworks: [...new Set([...BUILT_IN, ...chosen.flatMap((one) => one.frameworks)])] },
      },
    },
  };
  const release = ['kueue', 'packages/chart', '--namespace=kueue-system', `--set-json=${JSON.stringify(values)}`];
  const available = ['--all', '--for=condition=Available', '--timeout=10m'];
  return [
    [engine, 'build', `--tag=${image}`, '.'],
    [engine, 'save', `--output=${archive}`, image],
    ['kind', 'create', 'cluster', CLUSTER, '--config=tools/src/kind/cluster.yaml', '--wait=5m'],
    ['kind', 'load', 'image-archive', CLUSTER, archive],
    ...chosen.map(({ source }) => ['kubectl', 'apply', '--server-side', source]),
    ...chosen.map(({ namespace }) => ['kubectl', 'wait', 'deployment', `--namespace=${namespace}`, ...available]),
    ['helm', 'install', ...release, '--create-namespace', '--wait', '--timeout=10m'],
    ['vitest', 'run', '--root=e2e', '--project=!kube', '--tags-filter=!simulated-nodes && !own-manager', ...filters],
  ];
}
