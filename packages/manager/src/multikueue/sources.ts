// Follows the Secret or the file that holds a worker's kubeconfig.
import { readFile, realpath } from 'node:fs/promises';
import { isAbsolute, sep } from 'node:path';
import { InputError, type MultiKueueCluster } from '@sluice/api';
import { getIn } from '@sluice/core';
import { Informer, messageOf, sleep, type KubeObject } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { vetKubeconfig } from './kubeconfig.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };
const FOLDER = '/etc/multikueue/kubeconfigs';
/** A mounted file is replaced by swapping links above it, which a watch on the file would miss. */
const FILE_POLL_MS = 5000;

/** A kubeconfig that is safe to use, or why there is none. */
export type Source = { readonly kubeconfig: object } | { readonly reason: string; readonly message: string };

const missing = (message: string): Source => ({ reason: 'BadKubeConfig', message });

function vetted(text: string, where: string): Source {
  try {
    return { kubeconfig: vetKubeconfig(text) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { reason: 'InsecureKubeConfig', message: `The kubeconfig in ${where} is refused: ${error.message}` };
  }
}

export async function readKubeconfigFile(path: string, folder = FOLDER): Promise<Source> {
  const outside = missing(`The path ${path} must be absolute, and lie in ${folder} once links are resolved`);
  if (!isAbsolute(path)) return outside;
  try {
    // Without the folder no file is in it, and the answer must not tell which other files exist.
    const [real, root] = await Promise.all([path, folder].map((each) => realpath(each).catch(() => undefined)));
    if (!real && path.startsWith(folder + sep) && !path.includes('..'))
      return missing(`The file ${path} does not exist`);
    return real && root && real.startsWith(root + sep) ? vetted(await readFile(real, 'utf8'), path) : outside;
  } catch (error) {
    return missing(`Cannot read ${path}: ${messageOf(error)}`);
  }
}

function followSecret(runtime: Runtime, name: string, tell: (source: Source) => void, signal: AbortSignal): void {
  const { client, clock, random, log, configuration } = runtime;
  const where = `Secret ${configuration.namespace}/${name}`;
  let exists = false;
  function read(secret: KubeObject | undefined): void {
    exists = secret !== undefined;
    const data = getIn(secret, ['data', 'kubeconfig']);
    if (typeof data === 'string') tell(vetted(Buffer.from(data, 'base64').toString(), where));
    else tell(missing(`${where} ${secret ? 'has no key "kubeconfig"' : 'does not exist'}`));
  }
  const informer = new Informer({
    client,
    clock,
    random,
    log,
    type: SECRET,
    namespace: configuration.namespace,
    fieldSelector: `metadata.name=${name.replaceAll(/[\\,=]/g, String.raw`\$&`)}`,
    onChange: read,
    onDelete: () => read(undefined),
    onSynced() {
      if (!exists) read(undefined);
    },
  });
  signal.addEventListener('abort', () => informer.stop());
  informer.start();
}

async function followFile(
  { clock }: Runtime,
  path: string,
  tell: (source: Source) => void,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const source = await readKubeconfigFile(path);
    if (!signal.aborted) tell(source);
    await sleep(clock, FILE_POLL_MS, signal);
  }
}

/** Tells of a cluster's kubeconfig now and whenever it may have changed, until `signal` aborts. */
export function followSource(
  runtime: Runtime,
  { kubeConfig }: MultiKueueCluster['spec']['clusterSource'],
  tell: (source: Source) => void,
  signal: AbortSignal,
): void {
  if (kubeConfig?.locationType === 'Secret') followSecret(runtime, kubeConfig.location, tell, signal);
  else if (kubeConfig) void followFile(runtime, kubeConfig.location, tell, signal);
  else
    tell({
      reason: 'MultiKueueClusterProfileFeatureDisabled',
      message: 'Sluice reads no ClusterProfile. Use kubeConfig',
    });
}
