// A copy of what the manager of a cluster sees.
import { allKinds, keyOf, kinds, parseStored, PODS_NOT_ENDED, type KubeObject } from '@sluice/api';
import { getIn, type Kind } from '@sluice/core';
import { ApiError, hasStatus, isServed, type Client, type ListOptions } from '@sluice/kube';
import type { ClusterState } from '@sluice/simulator';
import { findInstalled, listManagers } from '../cluster/managers.ts';
import { configurationOf, readConfigSource, type ConfigSource } from '../files/configuration.ts';
import { warn } from '../terminal/text.ts';

const SETTINGS = allKinds.filter(({ snapshot, kind }) => snapshot && kind !== 'Workload');
/** Which of these matter is known only once the Configuration has been read. */
const isGated = ({ gate }: (typeof SETTINGS)[number]): boolean =>
  gate !== undefined && gate !== 'TopologyAwareScheduling';
const BOUND = { fieldSelector: `spec.nodeName!=,${PODS_NOT_ENDED}` };

export interface LiveState extends ClusterState {
  readonly configSource: ConfigSource | undefined;
  /** The plurals of the kinds that the user may not list. */
  readonly forbidden: readonly string[];
}

/** Rejects with a 403 if the user may not read the queues and Workloads of the whole cluster. */
export async function readCluster(
  client: Client,
  configFile: string | undefined,
  { alsoRead = [], cached }: { alsoRead?: readonly Kind[]; cached?: boolean } = {},
): Promise<LiveState> {
  const [workloads, settings] = await Promise.all([
    // The API server lists Workloads three times as fast from its cache as from etcd.
    listParsed(client, kinds.Workload, { cached }),
    readSettings(client, configFile, alsoRead),
  ]);
  return { ...settings, objects: [...workloads, ...settings.objects], now: Date.now() };
}

/** As `readCluster`, without the Workloads. */
export async function readSettings(
  client: Client,
  configFile: string | undefined,
  alsoRead: readonly Kind[] = [],
): Promise<LiveState> {
  const forbidden: string[] = [];
  const ifAllowed = (kind: Kind): Promise<KubeObject[]> =>
    listParsed(client, kind).catch(async (error: unknown) => {
      if (hasStatus(error, 403)) forbidden.push(kind.plural);
      else if (!hasStatus(error, 404) || (await isServed(client, kind))) throw error;
      return [];
    });
  const read = (kind: (typeof SETTINGS)[number]): Promise<KubeObject[]> =>
    kind.snapshot === 'required' ? listParsed(client, kind, kind === kinds.Pod ? BOUND : {}) : ifAllowed(kind);
  const [found, ...lists] = await Promise.all([
    readConfigSource(configFile).then(async (given) => given ?? findConfiguration(client)),
    ...SETTINGS.filter((kind) => !kind.onDemand && !isGated(kind)).map(read),
    ...alsoRead.map(ifAllowed),
  ]);
  const objects = lists.flat();
  if (objects.some((object) => object.kind === 'ResourceFlavor' && getIn(object, ['spec', 'topologyName']))) {
    lists.push(...(await Promise.all(SETTINGS.filter(({ onDemand }) => onDemand).map(read))));
  }
  const configSource = found ?? inferred(objects);
  const configuration = configurationOf(configSource);
  const enabled = SETTINGS.filter(isGated).filter(({ gate }) => gate && configuration.featureGates[gate]);
  lists.push(...(await Promise.all(enabled.map(read))));
  if (forbidden.length > 0)
    warn(`You may not list ${forbidden.sort().join(', ')}, so the answer assumes that they do not matter.`);
  return { configSource, configuration, objects: lists.flat(), now: Date.now(), forbidden };
}

/** One object that cannot be read stops nothing else. A Workload stays charged, as it does in the manager. */
export async function listParsed<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  selection: ListOptions = {},
): Promise<T[]> {
  const parse = (stored: KubeObject): T | [] => {
    const { object, problem } = parseStored(kind, stored);
    if (problem) warn(`Cannot read ${kind.kind} ${keyOf(stored)}: ${problem}`);
    return object ?? [];
  };
  return (await Array.fromAsync(client.pages(kind, selection), ({ items }) => items.flatMap(parse))).flat();
}

export async function findConfiguration(client: Client): Promise<ConfigSource | undefined> {
  try {
    const [manager] = await listManagers(client);
    return manager && (await findInstalled(client, manager.metadata.namespace));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    warn("Cannot read the manager's Configuration, so the answer assumes the defaults. Name it with --config.");
    return undefined;
  }
}

/** A manager outside the cluster has no ConfigMap, but a ClusterQueue's status shows whether fair sharing is on. */
function inferred(objects: readonly KubeObject[]): ConfigSource | undefined {
  if (!objects.some((object) => object.kind === 'ClusterQueue' && getIn(object, ['status', 'fairSharing'])))
    return undefined;
  const fairSharing = { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] };
  const text = JSON.stringify({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', fairSharing });
  return { source: 'Configuration', text, isPartial: true };
}
