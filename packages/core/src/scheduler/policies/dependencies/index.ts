// The annotations `sluice.dev/after` and `after-any`: a Workload stays out of its queue until its record shows them met.
import {
  describeSighting,
  firstFew,
  hasDependencies,
  isTrue,
  jobNamesOf,
  keyOf,
  unmetDependenciesOf,
} from '@sluice/api';
import type { Dependency, Workload } from '@sluice/api';
import type { Policy } from '../../model/policy.ts';
import { untilCorrected, untilReleased, type VerdictOf } from '../../model/waiting-reasons.ts';
import { Cycles, type Waiter } from './cycles.ts';

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    awaitingDependencies: { dependencies: readonly Dependency[] };
    dependencyFailed: { dependency: Dependency };
    dependencyUnknown: { dependency: Dependency };
    dependencyCycle: { names: readonly string[] };
  }
}

export interface AwaitingDependencies extends VerdictOf<'awaitingDependencies'> {}
export interface DependencyFailed extends VerdictOf<'dependencyFailed'> {}
export interface DependencyUnknown extends VerdictOf<'dependencyUnknown'> {}
export interface DependencyCycle extends VerdictOf<'dependencyCycle'> {}

function describeWait({ dependencies }: AwaitingDependencies): string {
  const named = (test: (dependency: Dependency) => boolean): string =>
    firstFew(dependencies.filter(test).map(({ name }) => name));
  const [strict, others] = [named(({ mustSucceed }) => mustSucceed), named(({ mustSucceed }) => !mustSucceed)];
  const waits = [strict && `for ${strict} to succeed`, others && `for ${others} to end`].filter(Boolean);
  const missing = named(({ seen }) => !seen);
  return `It waits ${waits.join(', and ')}${missing && `. There is no ${missing} yet`}`;
}

const describeEnd = ({ dependency: { name, seen } }: { dependency: Dependency }): string =>
  `It needs ${name} to succeed, but that ${describeSighting(seen)}`;

function waiterOf(workload: Workload): Waiter | undefined {
  if (!hasDependencies(workload) || isTrue(workload, 'Finished') || isTrue(workload, 'QuotaReserved')) return undefined;
  const qualified = ({ name }: { name: string }): string => `${workload.metadata.namespace}/${name}`;
  const open = unmetDependenciesOf(workload).filter(({ seen }) => !seen?.end);
  if (open.length === 0) return undefined;
  return { key: keyOf(workload), names: jobNamesOf(workload).map(qualified), awaited: open.map(qualified) };
}

export const dependencies: Policy<AwaitingDependencies | DependencyFailed | DependencyUnknown | DependencyCycle> = {
  reasons: {
    awaitingDependencies: untilReleased('WaitingForDependency', describeWait),
    dependencyFailed: untilCorrected('DependencyFailed', describeEnd),
    dependencyUnknown: untilCorrected('DependencyUnknown', describeEnd),
    dependencyCycle: untilCorrected(
      'DependencyCycle',
      ({ names }) => `Its dependencies form a cycle, which leads back to it through ${firstFew(names)}`,
    ),
  },

  create(host) {
    const cycles = new Cycles();
    return {
      filter({ facts }) {
        if (!facts.unmetDependencies) return undefined;
        const unmet = JSON.parse(facts.unmetDependencies) as Dependency[];
        const failed = unmet.find(({ seen }) => seen?.end && seen.end !== 'Gone');
        if (failed) return { kind: 'dependencyFailed', dependency: failed };
        const gone = unmet.find(({ seen }) => seen?.end);
        if (gone) return { kind: 'dependencyUnknown', dependency: gone };
        const names = cycles.through(facts.key).map((name) => name.slice(facts.namespace.length + 1));
        return names.length > 0
          ? { kind: 'dependencyCycle', names }
          : { kind: 'awaitingDependencies', dependencies: unmet };
      },

      onWorkload({ object, exists }) {
        const changed = cycles.set(keyOf(object), exists ? waiterOf(object) : undefined);
        if (changed.length > 0) host.reindex(changed.flatMap((key) => host.workloads.get(key) ?? []));
      },
    };
  },
};
