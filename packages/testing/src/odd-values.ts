import { Workload, describeFieldError, formatPath, fieldErrorsOf, type KubeObject } from '@sluice/api';
import { setIn, type Adapter, type Path } from '@sluice/core';
import { expect, test } from 'vitest';
import { admitAll, evictAll, type Sample } from './sample.ts';
import { Stage } from './stage.ts';

const ODD_VALUES = [undefined, null, '', 'Not a name!', '__proto__', 0, -1, 2 ** 31 - 1, true, [], [{}], {}];

function* pathsIn(value: unknown, path: Path): Generator<Path> {
  yield path;
  // What is inside a container is for the common schema to check.
  if (typeof value !== 'object' || value === null || path.at(-2) === 'containers') return;
  for (const [key, inner] of Object.entries(value)) {
    yield* pathsIn(inner, [...path, Array.isArray(value) ? Number(key) : key]);
  }
}

/** Runs a job's whole life cycle, even if the webhook refuses the job: it may predate the webhook. */
function runLifeCycle(adapter: Adapter, sample: Sample, odd: KubeObject): void {
  if (!adapter.kind.schema.safeParse(odd).success) return;
  const stage = new Stage([adapter], sample);
  const { job, refusals } = stage.review(odd);
  stage.store.put(job);
  for (const effect of stage.reconcile().effects) {
    const fault = effect.verb === 'create' ? Workload.safeParse(effect.object).error : undefined;
    if (fault) throw new Error(`its Workload is invalid: ${fieldErrorsOf(fault).map(describeFieldError).join('; ')}`);
  }
  stage.settle();
  const [warning] = stage.reconcile().warnings ?? [];
  if (adapter.heldBy === 'suspend' && refusals.length === 0 && stage.workloads.length === 0 && !warning) {
    if (adapter.isSuspended(job)) throw new Error('it is held for ever, and nothing says why');
  }
  admitAll(stage);
  evictAll(stage);
}

export function testOddValues(adapter: Adapter, sample: Sample): void {
  test('an odd value in any field is refused or queued, and never throws', () => {
    const { apiVersion: _, kind: __, metadata: ___, ...fields } = sample.job;
    const failures: string[] = [];
    for (const path of Object.entries(fields).flatMap(([field, value]) => [...pathsIn(value, [field])])) {
      for (const value of ODD_VALUES) {
        try {
          runLifeCycle(adapter, sample, setIn(sample.job, path, value));
        } catch (error) {
          failures.push(`${formatPath(path)} = ${JSON.stringify(value)}: ${String(error)}`);
        }
      }
    }
    expect(failures).toEqual([]);
  });
}
