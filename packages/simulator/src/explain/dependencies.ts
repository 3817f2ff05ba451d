// What an explanation says of the jobs that a Workload waits for.
import { DependencyKeys, defined, dependenciesOf, describeDependency, isMet, keyOf, type Workload } from '@sluice/api';
import type { Verdict } from '@sluice/core';
import { jobFinder } from '../model/dependencies.ts';
import type { Model } from '../model/model.ts';
import type { Finding } from './explanation.ts';

/** All its dependencies, while any is not met. */
export function dependencyFindings(workload: Workload): Finding[] {
  const all = dependenciesOf(workload);
  return all.every(isMet) ? [] : all.map((each) => ({ subject: each.name, message: describeDependency(each) }));
}

/** What its owner can do. Undefined if the verdict is not about dependencies. */
export function dependencyNotes(verdict: Verdict, title: string): string[] | undefined {
  if (verdict.kind === 'awaitingDependencies') return [];
  if (verdict.kind === 'dependencyCycle') return ['None of those jobs starts until one of them loses that dependency'];
  if (verdict.kind !== 'dependencyFailed' && verdict.kind !== 'dependencyUnknown') return undefined;
  const { name } = verdict.dependency;
  return [
    `It never starts by itself. To run it anyway, take ${name} out of the annotation ${DependencyKeys.after} of ${title}`,
  ];
}

/** The job that a chain of waiting ones leads to. The Workload with this key must wait for a dependency. */
export function endOfChain(model: Model, key: string): { name: string; workload?: Workload } {
  const find = jobFinder(model.workloads.values());
  const passed = new Set<Workload>();
  let end: { name: string; workload?: Workload } = { name: key, workload: model.workload(key) };
  while (end.workload && !passed.has(end.workload)) {
    passed.add(end.workload);
    const verdict = model.scheduler.standingOf(keyOf(end.workload))?.verdict;
    if (verdict?.kind !== 'awaitingDependencies') break;
    const first = defined(verdict.dependencies[0], 'A Workload waits for no dependency');
    end = { name: first.name, workload: find(end.workload, first)?.workloads.at(-1) };
  }
  return end;
}
