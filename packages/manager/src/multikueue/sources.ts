// Follows the Secret, the file or the ClusterProfile that says how to reach a worker.
import { readFile, realpath } from 'node:fs/promises';
import { isAbsolute, sep } from 'node:path';
import { InputError, type MultiKueueCluster } from '@sluice/api';
import { getIn } from '@sluice/core';
import { messageOf, retry, type KubeObject } from '@sluice/kube';
import { watchObject } from '../cache/watch-object.ts';
import { CLUSTER_PROFILE, SECRET } from '../resource-types.ts';
import type { Runtime } from '../runtime.ts';
import { sourceInProfile } from './cluster-profile.ts';
import { sanitizeKubeconfig, type Source } from './kubeconfig.ts';

const FOLDER = '/etc/multikueue/kubeconfigs';
/** A mounted file is replaced by swapping links above it, which a watch on the file would miss. */
const FILE_POLL_MS = 5000;

const missing = (message: string): Source => ({ reason: 'BadKubeConfig', message });

function sanitized(text: string, where: string): Source {
  try {
    return { kubeconfig: sanitizeKubeconfig(text) };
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
    return real && root && real.startsWith(root + sep) ? sanitized(await readFile(real, 'utf8'), path) : outside;
  } catch (error) {
    return missing(`Cannot read ${path}: ${messageOf(error)}`);
  }
}

function sourceIn(secret: KubeObject | undefined, where: string): Source {
  const data = getIn(secret, ['data', 'kubeconfig']);
  if (typeof data === 'string') return sanitized(Buffer.from(data, 'base64').toString(), where);
  return missing(`${where} ${secret ? 'has no key "kubeconfig"' : 'does not exist'}`);
}

/** Reports a cluster's kubeconfig now and whenever it may have changed, until `signal` aborts. */
export function followSource(
  runtime: Runtime,
  { kubeConfig, clusterProfileRef }: MultiKueueCluster['spec']['clusterSource'],
  onChange: (source: Source) => void,
  signal: AbortSignal,
): void {
  const context = { ...runtime, signal };
  const { namespace, featureGates, multiKueue } = runtime.configuration;
  if (kubeConfig?.locationType === 'Secret') {
    const ref = { namespace, name: kubeConfig.location };
    watchObject(context, SECRET, ref, (secret) => onChange(sourceIn(secret, `Secret ${ref.namespace}/${ref.name}`)));
  } else if (kubeConfig) {
    void retry(context, FILE_POLL_MS, async () => {
      const source = await readKubeconfigFile(kubeConfig.location);
      if (!signal.aborted) onChange(source);
      return false;
    });
  } else if (clusterProfileRef && featureGates.MultiKueueClusterProfile) {
    const { name } = clusterProfileRef;
    watchObject(context, CLUSTER_PROFILE, { namespace, name }, (profile) =>
      onChange(sourceInProfile(profile, `ClusterProfile ${namespace}/${name}`, multiKueue.clusterProfile)),
    );
  } else {
    onChange({
      reason: 'MultiKueueClusterProfileFeatureDisabled',
      message: 'clusterProfileRef needs the feature gate MultiKueueClusterProfile',
    });
  }
}
