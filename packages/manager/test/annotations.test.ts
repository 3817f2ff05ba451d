// Whatever a user writes in the labels and annotations that Sluice reads.
import { batchJob } from '@sluice/adapter-batch-job';
import { pod } from '@sluice/adapter-pod';
import { Keys, admissionRules, kinds } from '@sluice/api';
import { Stage, manifest, template } from '@sluice/testing';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';

const NUMBERS = ['0', '1', '2', '4', '-1', '+2', '02', '2.0', '1e3', ' 2', '0x2', '2147483648', '9'.repeat(400), '٢'];
const WORDS = [
  '',
  'true',
  'True',
  'false',
  'rack',
  'a b',
  '__proto__',
  'toString',
  'a.io/x',
  'a.io/x, a.io/y',
  'a.io/x,',
];
const number = fc.constantFrom(0, 1, 2, 4, -1, 1.5, 2 ** 31, null, '2');
const json = fc.oneof(
  fc.array(fc.record({ topology: fc.constantFrom(...WORDS, null), size: number }, { requiredKeys: [] }), {
    maxLength: 4,
  }),
  fc.record({ timeoutSeconds: number, recoveryTimeoutSeconds: number }, { requiredKeys: [] }),
  fc.jsonValue(),
);
const text = fc.oneof(
  fc.constantFrom(...NUMBERS),
  fc.constantFrom(...WORDS),
  json.map((value) => JSON.stringify(value)),
  fc.string({ unit: 'binary' }),
);
const key = fc.constantFrom(...Object.values(Keys).filter((name) => /\/./.test(name)));
const entries = fc.dictionary(key, text, { maxKeys: 4, noNullPrototype: true });

const samples = {
  Job: (metadata, annotations) =>
    manifest(
      batchJob.kind,
      { spec: { parallelism: 4, completions: 4, template: { ...template(), metadata: { annotations } } } },
      metadata,
    ),
  Pod: (metadata, annotations) =>
    manifest(pod.kind, template(), { ...metadata, annotations: { ...metadata.annotations, ...annotations } }),
};
const featureGates = { WorkloadLevelWaitForPodsReady: true, PriorityBoost: true };
const rule = admissionRules.find(({ type }) => type === kinds.Workload);

test.each(['Job', 'Pod'])('a %s is refused by the field, or gets no Workload that would be refused', async (kind) => {
  const outcomes = new Set();
  const property = fc.property(entries, entries, entries, (labels, annotations, ofPods) => {
    const stage = new Stage([batchJob, pod], { configuration: { featureGates } });
    const valid = Object.entries(labels).filter(([, value]) => /^(\w([\w.-]{0,61}\w)?)?$/.test(value));
    const { job, refusals } = stage.review(samples[kind]({ labels: Object.fromEntries(valid), annotations }, ofPods));
    expect(refusals.filter(({ path }) => !/(labels|annotations)|^spec\./.test(path))).toEqual([]);
    if (refusals.length === 0) stage.store.put(job);
    stage.settle();
    const context = { byManager: true, featureGates: stage.context.configuration.featureGates };
    expect(stage.workloads.flatMap((workload) => rule.refusals(workload, undefined, context))).toEqual([]);
    outcomes.add(refusals.length > 0 ? 'refused' : stage.workloads.length);
  });
  await fc.assert(property, { seed: 13, numRuns: 400 });
  expect([...outcomes]).toEqual(expect.arrayContaining(['refused', 1]));
});
