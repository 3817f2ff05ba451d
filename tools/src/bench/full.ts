// The core alone, on clusters that are full. Each shape runs at a tenth of its size and at its size.
import assert from 'node:assert/strict';
import {
  Cohort,
  kinds,
  QueuePolicy,
  ResourceFlavor,
  withCondition,
  type ConfigurationInput,
  type Workload,
} from '@sluice/api';
import type { Scheduler } from '@sluice/core';
import { milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { node, RACK, SETTINGS } from './nodes.ts';
import { addQueue, admitted, newScheduler, NOW, queueOf, workload } from './objects.ts';
import { gang } from './topology.ts';

const FAIR: ConfigurationInput = {
  fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
};
const PREEMPTS = { preemption: { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' } };
const EVICTED = { type: 'Evicted', status: 'True', reason: 'Preempted', message: '' } as const;
const apiVersion = 'kueue.x-k8s.io/v1beta2';
const FURTHER_EVENTS = 50;

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
/** The same scattered numbers in every run. */
const scattered = (index: number, below: number): number => ((index * 7919) % 10_007) % below;

/** Plays the manager: it stores each decision, and lets victims go once the scheduler has nothing else to do. */
class Run {
  readonly scheduler: Scheduler;
  readonly running = new Map<string, Workload>();
  longestCall = 0;
  preemptions = 0;
  readonly #submitted = new Map<string, Workload>();
  #count = 0;

  constructor(settings: ConfigurationInput = {}) {
    this.scheduler = newScheduler(settings);
  }

  submit(make: (index: number) => Workload): void {
    const made = make(this.#count++);
    this.#submitted.set(`bench/${made.metadata.name}`, made);
    this.scheduler.upsert(made, NOW);
  }

  /** By default, the oldest. */
  finish(key = this.running.keys().next().value ?? ''): void {
    const finished = this.running.get(key);
    assert(finished);
    this.running.delete(key);
    this.scheduler.remove(finished, NOW);
  }

  settle(): void {
    for (let victims = this.#decide(); victims.length > 0; victims = this.#decide())
      for (const victim of victims) this.scheduler.upsert(victim, NOW);
  }

  /** Returns the victims as they will be once they wait again. */
  #decide(): Workload[] {
    const victims: Workload[] = [];
    for (;;) {
      const start = performance.now();
      const decisions = this.scheduler.cycle(NOW);
      this.longestCall = Math.max(this.longestCall, performance.now() - start);
      this.scheduler.takeChanges();
      if (!decisions) return victims;
      for (const decision of decisions) {
        const [waiting, running] = [this.#submitted.get(decision.workload), this.running.get(decision.workload)];
        assert(waiting);
        const conditions = withCondition(running?.status?.conditions, EVICTED, NOW);
        const stored =
          decision.kind === 'reserve'
            ? admitted(waiting, decision.admission)
            : { ...waiting, status: { ...running?.status, conditions } };
        if (decision.kind === 'reserve') this.running.set(decision.workload, stored);
        else this.preemptions += Number(this.running.delete(decision.workload) && victims.push(waiting) > 0);
        this.scheduler.upsert(stored, NOW);
      }
    }
  }
}

interface Shape {
  readonly name: string;
  readonly about: string;
  readonly size: number;
  /** Fills a cluster. `waiting` then come at once, and `another` makes each further arrival. */
  build(size: number): { run: Run; waiting: number; another: (index: number) => Workload };
}

/** Queues without quota of their own, which borrow all of their Cohort's in jobs of one CPU. */
function borrowers(settings: ConfigurationInput, queues: number, departments = 0): Run {
  const run = new Run(settings);
  const { resourceGroups } = queueOf('any', 4 * queues)[0].spec;
  const cohort = (name: string, spec: object): void =>
    run.scheduler.upsert(Cohort.parse({ apiVersion, kind: 'Cohort', metadata: { name }, spec }), NOW);
  cohort('all', { resourceGroups });
  for (const index of range(departments)) cohort(`d${index}`, { parentName: 'all' });
  for (const index of range(queues))
    addQueue(run.scheduler, `q${index}`, 0, {
      cohortName: departments ? `d${index % departments}` : 'all',
      ...PREEMPTS,
    });
  for (const index of range(4 * queues)) run.submit((id) => workload(id, `q${index % queues}`, 1));
  return run;
}

const fiveSizes =
  (settings: ConfigurationInput, least: number, departments?: number): Shape['build'] =>
  (queues) => ({
    run: borrowers(settings, queues, departments),
    waiting: 5 * queues,
    another: (id) => workload(id, `q${id % queues}`, least + (Math.floor(id / queues) % 5)),
  });

/** Half the queues are idle, and the others borrow all of their quota. */
const owners =
  (settings: ConfigurationInput): Shape['build'] =>
  (queues) => {
    const [run, busy] = [new Run(settings), queues / 2];
    for (const index of range(queues)) addQueue(run.scheduler, `q${index}`, 16, { cohortName: 'all', ...PREEMPTS });
    for (const index of range(8 * busy)) run.submit((id) => workload(id, `q${index % busy}`, 4));
    run.settle();
    for (const index of range(4 * busy))
      run.submit((id) => workload(id, `q${index % busy}`, 5 + Math.floor(index / busy)));
    return { run, waiting: busy, another: (id) => workload(id, `q${busy + (id % busy)}`, 4) };
  };

/** One queue. All that wait outrank the tenth of those that run which has the lowest priority, and most need more than that. */
function allDifferent(count: number): ReturnType<Shape['build']> {
  const run = new Run();
  addQueue(run.scheduler, 'main', count / 5, { preemption: { withinClusterQueue: 'LowerPriority' } });
  for (const index of range(count / 5)) run.submit((id) => workload(id, 'main', 1, index % 10 === 0 ? 0 : 9));
  return {
    run,
    waiting: count,
    another: (id) => workload(id, 'main', 1 + id / 1000 + scattered(id, count / 10), 1 + (id % 5)),
  };
}

/** Whole-node jobs with time limits run everywhere. Gangs that need a whole rack wait, and smaller jobs behind them. */
const racks =
  (isBackfill: boolean): Shape['build'] =>
  (nodes) => {
    const run = new Run();
    const { scheduler } = run;
    for (const object of SETTINGS) scheduler.upsert(kinds[object.kind as 'Topology'].schema.parse(object), NOW);
    for (const index of range(nodes)) scheduler.upsert(node(index), NOW);
    const spec = { targetRef: { kind: 'ClusterQueue', name: 'gpu' }, backfill: isBackfill };
    scheduler.upsert(
      QueuePolicy.parse({ apiVersion: 'sluice.dev/v1alpha1', kind: 'QueuePolicy', metadata: { name: 'gpu' }, spec }),
      NOW,
    );
    const limited = (id: number, count: number, priority: number, gpus = 8): Workload => {
      const { spec: own, ...rest } = gang(id, count, gpus, { required: RACK }, priority);
      return { ...rest, spec: { ...own, maximumExecutionTimeSeconds: 600 + scattered(id, 10_000) } };
    };
    for (const _ of range(nodes)) run.submit((id) => limited(id, 1, 0));
    if (!isBackfill) {
      const another = (id: number): Workload => limited(id, [20, 4, 8, 1][id % 4]!, 1 + (id % 3));
      return { run, waiting: nodes / 50, another };
    }
    // One node in 25 is free. The first of the 100 shapes takes a whole rack.
    run.settle();
    for (const key of [...run.running.keys()].filter((_, index) => scattered(index, 25) === 0)) run.finish(key);
    const another = (id: number): Workload =>
      limited(id, 20 - ((id * 7) % 20), 0, [8, 1, 4, 2, 6][Math.floor(id / 20) % 5]);
    return { run, waiting: nodes / 10, another };
  };

/** Pod sets that each may use another number of 17 flavors, and one that fits none. */
function oddJobSets(count: number): ReturnType<Shape['build']> {
  const run = new Run();
  const names = range(17).map((index) => `f${index}`);
  for (const name of names)
    run.scheduler.upsert(
      ResourceFlavor.parse({
        apiVersion,
        kind: 'ResourceFlavor',
        metadata: { name },
        spec: { nodeLabels: { pool: name } },
      }),
      NOW,
    );
  const { flavors, coveredResources } = queueOf('any', 100)[0].spec.resourceGroups[0]!;
  addQueue(run.scheduler, 'main', 0, {
    resourceGroups: [{ coveredResources, flavors: names.map((name) => ({ ...flavors[0], name })) }],
  });
  for (const _ of range(FURTHER_EVENTS)) run.submit((id) => workload(id, 'main', 1));
  const another = (id: number): Workload => {
    const base = workload(id, 'main', 1);
    const podSets = [16, 9, 5, 7, 11, 13, 17, 0].flatMap((allowed) =>
      workload(id, 'main', allowed ? 1 : 101 + id).spec.podSets.map(({ template, ...rest }) => {
        const nodeSelectorTerms = [
          { matchExpressions: [{ key: 'pool', operator: 'In', values: names.slice(-allowed) }] },
        ];
        const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
        return { ...rest, name: `s${allowed}`, template: { spec: { ...template.spec, affinity } } };
      }),
    );
    return { ...base, spec: { ...base.spec, podSets } };
  };
  return { run, waiting: count, another };
}

const SHAPES: readonly Shape[] = [
  {
    name: 'fair',
    about: 'borrowing queues under fair sharing, with five sizes waiting in each',
    size: 1000,
    build: fiveSizes(FAIR, 2),
  },
  { name: 'classic', about: 'borrowing queues with classic preemption, likewise', size: 1000, build: fiveSizes({}, 2) },
  {
    name: 'ties',
    about: 'queues in ten Cohorts under fair sharing, whose smallest waiting job would even the shares',
    size: 1000,
    build: fiveSizes(FAIR, 1, 10),
  },
  {
    name: 'owners-fair',
    about: 'queues, half of which reclaim at once under fair sharing',
    size: 1000,
    build: owners(FAIR),
  },
  { name: 'owners-classic', about: 'queues, half of which reclaim at once without it', size: 1000, build: owners({}) },
  {
    name: 'different',
    about: 'waiting Workloads that all differ in shape and may preempt',
    size: 10_000,
    build: allDifferent,
  },
  {
    name: 'backfill',
    about: 'nearly full nodes, and backfill for gangs of 100 shapes that require a rack',
    size: 5000,
    build: racks(true),
  },
  { name: 'racks', about: 'full nodes, and gangs that preempt for a rack', size: 5000, build: racks(false) },
  {
    name: 'jobsets',
    about: 'Workloads of 8 pod sets that each may use another number of 17 flavors',
    size: 100,
    build: oddJobSets,
  },
];

function measure(shape: Shape, size: number): { settles: number; arrival: number; finish: number; run: Run } {
  const { run, waiting, another } = shape.build(size);
  run.settle();
  run.longestCall = run.preemptions = 0;
  const settles = timeOf(() => {
    for (const _ of range(waiting)) run.submit(another);
    run.settle();
  });
  const meanOf = (event: () => void): number =>
    timeOf(() => range(FURTHER_EVENTS).forEach(() => (event(), run.settle()))) / FURTHER_EVENTS;
  return { settles, arrival: meanOf(() => run.submit(another)), finish: meanOf(() => run.finish()), run };
}

export const fullClusterBenchmarks: readonly Benchmark[] = SHAPES.map((shape) => ({
  name: `full-${shape.name}`,
  about: `${whole(shape.size)} ${shape.about}`,
  run() {
    // This warms up. A thread's CPU time moves in steps of some milliseconds, so the small size is run ten times.
    measure(shape, shape.size / 10);
    const small = range(10).reduce((sum) => sum + measure(shape, shape.size / 10).settles / 10, 0);
    const runs = range(3).map(() => measure(shape, shape.size));
    const large = runs.toSorted((a, b) => a.settles - b.settles)[1]!;
    return {
      'settles in': `${milliseconds(large.settles)}, ${(large.settles / small).toFixed(1)} times a tenth of the size`,
      'one more arrival, one end': `${milliseconds(large.arrival)}, ${milliseconds(large.finish)}`,
      'longest call, preemptions': `${milliseconds(large.run.longestCall)}, ${whole(large.run.preemptions)}`,
    };
  },
}));
