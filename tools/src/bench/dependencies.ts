// What the end of a job costs a whole manager while many others wait for dependencies.
import { DependencyKeys, isTrue, timestamp, type Workload } from '@sluice/api';
import { milliseconds, whole, type Benchmark } from './measure.ts';
import { MeteredManager } from './metered-manager.ts';
import { NOW, baseObjects, queueOf, workload } from './objects.ts';

const WAITING = 100_000;
const DEPENDENTS_EACH = 100;
const AWAITED = WAITING / DEPENDENTS_EACH;
const ENDS = { alone: 1000, awaited: 50 };

const condition = (type: string, status: string, reason: string, message = ''): object => ({
  type,
  status,
  reason,
  message,
  lastTransitionTime: timestamp(NOW),
});

/** As a manager leaves it, so that loading takes no writes. */
function waitingFor({ metadata: { name, uid } }: Workload, index: number): Workload {
  const waiting = workload(index, 'main', 1);
  const record = { of: waiting.metadata.uid, jobs: { [`workload/${name}`]: { uid } } };
  const annotations = { [DependencyKeys.after]: `workload/${name}`, [DependencyKeys.record]: JSON.stringify(record) };
  const conditions = [
    condition('QuotaReserved', 'False', 'WaitingForDependency', `It waits for workload/${name} to succeed`),
    condition('Admitted', 'False', 'NoReservation', 'The Workload has no quota'),
  ];
  return { ...waiting, metadata: { ...waiting.metadata, annotations }, status: { conditions } } as Workload;
}

async function run(): Promise<Record<string, string>> {
  const manager = new MeteredManager([]);
  const objects = [...baseObjects(), ...queueOf('main', 10 * WAITING)];
  for (const object of objects) manager.store(`${object.kind.toLowerCase()}s`, object);
  const running = Array.from({ length: AWAITED + ENDS.alone }, (_, index) => workload(index, 'main', 1));
  for (const each of running) manager.store('workloads', each);
  for (let index = 0; index < WAITING; index++)
    manager.store('workloads', waitingFor(running[index % AWAITED]!, running.length + index));

  const admitted = new Set<string>();
  manager.onStored = (_, object) => isTrue(object as Workload, 'Admitted') && admitted.add(object.metadata.name);
  const isDone = (count: number) => (): boolean =>
    admitted.size === count && manager.controller.runtime.reconcilers.queue.stats().unplanned === 0;
  const start = await manager.settle(() => void manager.controller.lead(), isDone(running.length));
  await manager.settle();

  async function timeOfEach(ending: readonly Workload[], released: number): Promise<number> {
    const finished = { status: { conditions: [condition('Finished', 'True', 'Succeeded')] } };
    for (const [index, { metadata }] of ending.entries())
      manager.later((index * 900) / ending.length, () => manager.store('workloads', { metadata, ...finished }));
    const { ms } = await manager.settle(undefined, isDone(admitted.size + released));
    return ms / ending.length;
  }
  const alone = await timeOfEach(running.slice(AWAITED), 0);
  const awaited = await timeOfEach(running.slice(0, ENDS.awaited), ENDS.awaited * DEPENDENTS_EACH);
  return {
    'a start': milliseconds(start.ms),
    'the end of a job with no dependent': milliseconds(alone),
    'each dependent, until admitted': milliseconds((awaited - alone) / DEPENDENTS_EACH),
  };
}

export const dependencyBenchmarks: readonly Benchmark[] = [
  {
    name: 'dependencies',
    about: `a whole manager, with ${whole(WAITING)} Workloads that wait for ${whole(AWAITED)} others`,
    onRequest: true,
    run,
  },
];
