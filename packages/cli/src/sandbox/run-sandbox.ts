import { once } from 'node:events';
import { dirname } from 'node:path';

import { InputError, isDnsLabel, Keys, parseConfiguration, parseDocuments, type ResourceList } from '@sluice/api';
import { createQueue, federate, type Settings } from '@sluice/sandbox';
import { cacheDirectory, providePrograms, which } from '@sluice/sandbox/toolchain';

import { readText } from '../files/text.ts';
import { GPU, gpuNodes, nodeSize } from './nodes.ts';
import { type Running, withSandbox } from './with-sandbox.ts';

const QUEUE = 'user-queue';

export interface SandboxFlags {
  config?: string;
  nodes: number;
  queue?: string;
  jobSeconds: number;
  workers: number;
}

/** Runs a control plane and a manager until Ctrl-C, which is the normal end and so exits with status 0. */
export async function runSandbox({ config, nodes, queue, jobSeconds, workers }: SandboxFlags): Promise<void> {
  if (queue !== undefined && !isDnsLabel(queue))
    throw new InputError(`--queue: ${JSON.stringify(queue)} must be at most 63 lower-case letters, digits or "-"`);
  const settings = config === undefined ? undefined : await readSettings(config);
  console.error('Starting a Kubernetes control plane and Sluice on 127.0.0.1 ...');
  await withSandbox({ nodes: gpuNodes(nodes), defaultJobSeconds: jobSeconds, settings, workers }, async (running) => {
    const federation = workers > 0 ? await asHub(running, nodes, queue) : '';
    if (queue && workers === 0) await createQueue(running.sandbox, queue, quotaOf(nodes));
    const exports = [`export KUBECONFIG=${quoted(running.sandbox.kubeconfig)}`, ...(await kubectlExports())];
    console.log(`The sandbox is ready. In another terminal:

  ${exports.join('\n  ')}
  kubectl get nodes
  kubectl get workloads --all-namespaces --watch

It has ${nodes} simulated ${nodes === 1 ? 'node' : 'nodes'} with ${nodeSize.cpu} CPUs, ${nodeSize.memory} of memory and ${nodeSize[GPU]} GPUs each. No container runs:
a Job's Pod ends after the "sleep N" in its command, or else after ${jobSeconds} seconds.
The manager's log is ${running.manager.process.log}
${federation}Press Ctrl-C to stop the sandbox and remove all of it.`);
    if (!running.signal.aborted) await once(running.signal, 'abort');
    running.signal.throwIfAborted();
  });
}

const quotaOf = (nodes: number): ResourceList => ({
  cpu: nodeSize.cpu * nodes,
  memory: `${Number.parseInt(nodeSize.memory) * nodes}Gi`,
  [GPU]: nodeSize[GPU] * nodes,
});

/** Makes the sandbox a MultiKueue hub, and says how to look at its workers. */
async function asHub({ sandbox, manager, workers }: Running, nodes: number, queue = QUEUE): Promise<string> {
  const namespace = String(manager.config.namespace);
  await federate(sandbox, workers, { queue, quotaOf: (clusters) => quotaOf(nodes * clusters), namespace });
  const lines = workers.map(
    ({ kubeconfig }, i) => `  kubectl --kubeconfig ${quoted(kubeconfig)} get pods  # worker-${i + 1}`,
  );
  return `
It is a MultiKueue hub. A Job labelled ${Keys.queueName}=${queue} in the namespace default
runs on the first of its workers that has room. Each has nodes like the hub's:

${lines.join('\n')}

`;
}

/** The file is checked here, so that a mistake names the user's file and shows before anything starts. */
async function readSettings(file: string): Promise<Settings> {
  const text = await readText(file);
  parseConfiguration(text, file);
  return parseDocuments(text, file)[0] as Settings;
}

/** The user's own shell does not know a kubectl that was fetched into the cache. */
async function kubectlExports(): Promise<string[]> {
  const kubectl = which('kubectl', { PATH: await providePrograms(['kubectl']) });
  return kubectl?.startsWith(cacheDirectory(process.env)) ? [`export PATH=${quoted(dirname(kubectl))}:"$PATH"`] : [];
}

function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", String.raw`'\''`)}'`;
}
