import { EXTENDED_RESOURCE_CLAIM, kinds, timestamp } from '@sluice/api';
import type { KubeObject, ObjectMeta, Workload } from '@sluice/api';
import { placeablePodSets, setIn, trimClaim, trimNode, trimPod, trimVolume, unlessEmpty } from '@sluice/core/internal';
import { z } from 'zod';
import { is, knownKindOf } from '../model/state.ts';

const VERSION = 1;

export const Snapshot = z.strictObject({
  apiVersion: z.literal(kinds.QueuePolicy.apiVersion),
  kind: z.literal('Snapshot'),
  version: z.literal(VERSION, `must be ${VERSION}. A later version needs a later Sluice`),
  takenAt: z.iso.datetime({ offset: true, error: 'must be a time such as 2026-01-31T14:00:00Z' }),
  /** The fields of the manager's Configuration that affect scheduling. */
  configuration: z.record(z.string(), z.unknown()).optional(),
  /** The manager's `--feature-gates`. */
  featureGates: z.string().optional(),
  objects: z.array(z.unknown()),
});

/** A cluster's queues and Workloads at one moment, as a file. */
export type Snapshot = Omit<z.infer<typeof Snapshot>, 'objects'> & { objects: KubeObject[] };

const SETTINGS = new Set([
  'apiVersion',
  'kind',
  'namespace',
  'resources',
  'waitForPodsReady',
  'fairSharing',
  'admissionFairSharing',
  'featureGates',
  'integrations',
  'manageJobsWithoutQueueName',
  'managedJobsNamespaceSelector',
]);
const READ_KEY = /^(kueue\.x-k8s\.io\/|sluice\.dev\/|volume\.kubernetes\.io\/selected-node$)/;

const only = <T>(
  record: Readonly<Record<string, T>> | undefined,
  keeps: (key: string) => boolean,
): Record<string, T> | undefined =>
  unlessEmpty(Object.fromEntries(Object.entries(record ?? {}).filter(([key]) => keeps(key))));

/** Keeps only fields that affect scheduling, so no command, environment variable or third-party annotation. */
export function snapshotOf(
  objects: readonly KubeObject[],
  now: number,
  manager: Pick<Snapshot, 'configuration' | 'featureGates'> = {},
): Snapshot {
  return {
    apiVersion: kinds.QueuePolicy.apiVersion,
    kind: 'Snapshot',
    version: VERSION,
    takenAt: timestamp(now),
    configuration: only(manager.configuration, (field) => SETTINGS.has(field)),
    featureGates: manager.featureGates,
    objects: objects
      .filter((object) => knownKindOf(object)?.snapshot)
      .map(trimObject)
      .map((object) => ({ ...object, metadata: plainMetadata(object.metadata) })),
  };
}

function plainMetadata(metadata: ObjectMeta): ObjectMeta {
  const { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences } = metadata;
  const annotations = only(metadata.annotations, (key) => READ_KEY.test(key) || key === EXTENDED_RESOURCE_CLAIM);
  return { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, annotations, ownerReferences };
}

function trimObject(object: KubeObject): KubeObject {
  if (is(kinds.Node)(object)) return trimNode(object);
  if (is(kinds.PersistentVolume)(object)) return trimVolume(object);
  if (is(kinds.PersistentVolumeClaim)(object)) return trimClaim(object);
  if (is(kinds.Pod)(object)) return setIn(trimPod(object), ['status', 'conditions'], undefined);
  return is(kinds.Workload)(object) ? trimWorkload(object) : object;
}

/** Jobs and admission checks write free text into a status, which may quote secrets. */
function trimWorkload(workload: Workload): Workload {
  const { spec, status } = workload;
  const conditions = status?.conditions?.map((each) => (each.type === 'Finished' ? { ...each, message: '' } : each));
  const admissionChecks = status?.admissionChecks?.map((check) => ({
    ...check,
    message: '',
    podSetUpdates: undefined,
  }));
  return {
    ...workload,
    spec: { ...spec, podSets: placeablePodSets(workload) },
    status: status && { ...status, conditions, admissionChecks },
  };
}

/** One object on each line, so that two snapshots can be compared with `diff`. */
export function* snapshotLines({ objects, ...header }: Snapshot): Generator<string> {
  yield `${JSON.stringify(header).slice(0, -1)},"objects":[\n`;
  for (const [index, object] of objects.entries())
    yield `${JSON.stringify(object)}${index + 1 < objects.length ? ',' : ''}\n`;
  yield ']}\n';
}
