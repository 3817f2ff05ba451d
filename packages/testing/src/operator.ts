// What real operators need of an adapter.
import { isTrue, type KubeObject } from '@sluice/api';
import { getIn, setIn, type Adapter, type Path } from '@sluice/core';
import { expect, test } from 'vitest';
import { admitAll, evictAll, placedTemplates, queued, running, type Sample } from './sample.ts';
import { FLAVOR, type Stage } from './stage.ts';

/** Where a job has a request or a limit that is a plain whole number. */
function wholeQuantitiesIn(value: unknown, path: Path = []): Path[] {
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).flatMap(([key, inner]) => wholeQuantitiesIn(inner, [...path, key]));
  return ['requests', 'limits'].includes(String(path.at(-2))) && /^[1-9]\d*$/.test(String(value)) ? [path] : [];
}

export function testWithOperator(adapter: Adapter, sample: Sample): void {
  // An operator's rule that a field is immutable compares its text.
  test('no write respells a value that it does not change', () => {
    const paths = wholeQuantitiesIn(sample.job);
    const spellings = [Number, (whole: unknown): string => `${Number(whole)}000m`];
    const jobs = spellings.map((spell) =>
      paths.reduce((job, path) => setIn(job, path, spell(getIn(job, path))), sample.job),
    );
    for (const job of jobs.filter((one) => adapter.kind.schema.safeParse(one).success)) {
      const stage = queued(adapter, { ...sample, job });
      const valuesIn = (one: KubeObject): unknown[] => paths.map((path) => getIn(one, path));
      for (const step of adapter.heldBy === 'suspend' ? [admitAll, evictAll] : [admitAll]) {
        step(stage, 0);
        do expect(valuesIn(stage.latest(job))).toEqual(valuesIn(job));
        while (stage.settle(1).length > 0);
      }
    }
  });

  if (adapter.heldBy !== 'suspend') return;

  test("a restart on another flavor leaves only that flavor's selector", () => {
    const stage = running(adapter, sample);
    evictAll(stage);
    stage.set(FLAVOR, ['spec'], { nodeLabels: { 'example.com/tier': 'reserved' } });
    admitAll(stage);
    for (const { spec } of placedTemplates(adapter, sample, stage)) {
      expect(spec?.nodeSelector).toHaveProperty(['example.com/tier'], 'reserved');
      expect(spec?.nodeSelector).not.toHaveProperty(['example.com/pool']);
      expect(spec?.tolerations ?? []).not.toEqual(expect.arrayContaining(FLAVOR.spec.tolerations));
    }
  });

  if (sample.statuses) testStatuses(adapter, sample, sample.statuses);
}

function testStatuses(adapter: Adapter, sample: Sample, { started, stopped }: NonNullable<Sample['statuses']>): void {
  function report(stage: Stage, status: object): void {
    stage.set(sample.job, ['status'], status);
    stage.settle();
  }
  function evicted(operatorTimeoutMs: number): Stage {
    const stage = queued(adapter, sample);
    stage.operatorTimeoutMs = operatorTimeoutMs;
    report(stage, stopped);
    admitAll(stage);
    report(stage, started);
    evictAll(stage);
    return stage;
  }

  test('its status acknowledges a start and a stop, so that neither waits for the timeout', () => {
    const stage = evicted(10_000);
    expect(adapter.isSuspended(stage.latest(sample.job))).toBe(true);
    expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(true);
    report(stage, stopped);
    expect(stage.units[0]).toMatchObject({ acknowledged: true, active: false });
  });

  test('a start waits until the stop before it has taken effect', () => {
    const stage = evicted(0);
    admitAll(stage);
    expect(adapter.isSuspended(stage.latest(sample.job))).toBe(true);
    report(stage, stopped);
    expect(adapter.isSuspended(stage.latest(sample.job))).toBe(false);
  });
}
