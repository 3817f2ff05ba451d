import { expect, test } from 'vitest';
import { AdoptedJobs, isEditedAfter } from './adopted-jobs.ts';

const admittedAt = Date.parse('2030-01-01T12:00:00Z');
const entry = (manager, hour, field = 'f:spec') => ({
  manager,
  time: `2030-01-01T${hour}:00:00Z`,
  fieldsV1: { [field]: {} },
});
const jobWith = (managedFields, generation = 2) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'train', uid: 'u', generation, managedFields },
});

test.each([
  ['only its creation', [entry('kubectl', 11)], false],
  ['a creation in the second of the admission', [entry('kubectl', 12)], false],
  ['a start by either manager', [entry('kubectl', 11), entry('kueue', 13), entry('sluice', 13)], false],
  ['a status or a label', [entry('operator', 13, 'f:status'), entry('kubectl-label', 13, 'f:metadata')], false],
  ['a later write to the spec', [entry('kubectl', 11), entry('kubectl-edit', 13)], true],
  ['one by a namesake', [entry('kueuectl', 13)], true],
  ['one with no time', [{ ...entry('scaler', 11), time: undefined }], true],
  ['no record at all', undefined, true],
])('with %s, a job counts as edited: %#', (_, managedFields, isEdited) => {
  expect(isEditedAfter(admittedAt, jobWith(managedFields))).toBe(isEdited);
});

test('only a job that is as it was found can be adopted', () => {
  const job = jobWith([entry('kubectl', 11)]);
  const adoptedJobs = new AdoptedJobs();
  const isUnedited = (one) => adoptedJobs.isUneditedSince(admittedAt, one, { getLive: () => job });
  expect(isUnedited(job)).toBe(false);
  adoptedJobs.find([job]);
  expect([isUnedited(job), isUnedited(jobWith([], 3))]).toEqual([true, false]);
});
