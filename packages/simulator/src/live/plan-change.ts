import { InputError, kinds, type KubeObject } from '@sluice/api';
import { nameOf, type Notice } from '../manifests/finding.ts';
import type { Manifest } from '../manifests/take-in.ts';
import { isWorkload, knownKindOf } from '../model/state.ts';
import { plan, type PlanOptions, type PlanResult, type Prediction } from '../plan/plan.ts';
import type { LiveCluster } from './live-cluster.ts';
import { scopeOf } from './relevant.ts';

export interface LivePlanOptions extends Omit<PlanOptions, 'configuration' | 'mayRead'> {
  readonly now: number;
  readonly namespace: string;
  /** Takes only work of that namespace, and counts the jobs of others without naming them. */
  readonly namespaceOnly: boolean;
}

/** As `plan` on the whole cluster. Of a change that leaves the queues alone, it loads only the Workloads of its trees. */
export function planLive(cluster: LiveCluster, manifests: readonly Manifest[], options: LivePlanOptions): PlanResult {
  const { now, namespace, namespaceOnly } = options;
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? namespace;
  const foreign = manifests.find(({ object }) => isQueueSetting(object) || namespaceOf(object) !== namespace);
  if (namespaceOnly && foreign) {
    const rule = `you may plan only jobs of the namespace ${namespace}. More needs the right to list all Workloads and ClusterQueues`;
    throw new InputError(`${foreign.source}: ${nameOf(foreign.object)}: ${rule}`);
  }

  const namespaces = new Set(manifests.map(({ object }) => namespaceOf(object)));
  const workloads = manifests.some(({ object }) => isQueueSetting(object))
    ? cluster.list(kinds.Workload)
    : workloadsAround(cluster, namespaces, now);
  // A second later, so that the new jobs are younger than all existing ones.
  const objects = [...cluster.allBut([kinds.Workload]), ...workloads];
  const state = { configuration: cluster.configuration, objects, now: now + 1000 };
  const result = plan(state, manifests, { ...options, mayRead: () => !namespaceOnly });
  if (!namespaceOnly) return result;

  const { own = [], others = [] } = Object.groupBy(result.jobs, (job) =>
    job.namespace === namespace ? 'own' : 'others',
  );
  const queues = result.queues.filter((change) => change.namespace === namespace);
  const source = manifests[0]?.source ?? '';
  return { ...result, jobs: own, queues, notices: [...result.notices, ...countsOf(others, source)] };
}

function isQueueSetting(object: KubeObject): boolean {
  const kind = knownKindOf(object);
  return kind !== undefined && (!kind.namespaced || kind === kinds.LocalQueue);
}

function workloadsAround(cluster: LiveCluster, namespaces: ReadonlySet<string>, now: number): Set<KubeObject> {
  const isHere = ({ metadata }: KubeObject): boolean => namespaces.has(metadata.namespace ?? '');
  const clusterQueues = cluster
    .list(kinds.LocalQueue)
    .flatMap((queue) => (isHere(queue) ? queue.spec.clusterQueue : []));
  const { queues, objects } = scopeOf(cluster, clusterQueues, now);
  const waiting = queues.flatMap((queue) => cluster.waitingIn(queue));
  return new Set([...objects.filter(isWorkload), ...waiting, ...cluster.list(kinds.Workload).filter(isHere)]);
}

function countsOf(jobs: readonly Prediction[], source: string): Notice[] {
  return Array.from(
    Map.groupBy(jobs, ({ outcome }) => outcome),
    ([outcome, { length }]) => {
      const who = length === 1 ? 'a job of another namespace' : `${length} jobs of other namespaces`;
      const what = outcome === 'neverRuns' || outcome === 'cannotRestart' ? 'could never start' : `would be ${outcome}`;
      return { level: 'note', source, message: `${who} ${what}` };
    },
  );
}
