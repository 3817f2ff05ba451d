import { expect, test } from 'vitest';

import { nextStep, PodAnnotations } from './pod-life.ts';

const { runSeconds, fail, neverReady, slowStop } = PodAnnotations;
const second = (n) => Date.UTC(2026, 0, 1, 0, 0, n);
const iso = (n) => new Date(second(n)).toISOString();

/** A Pod that started at second 0. If it is deleted, that was at second 5. */
function podWith({
  phase = 'Running',
  commands = [[]],
  annotations,
  owner,
  restartPolicy = 'Never',
  grace,
  finalizers,
}) {
  return {
    metadata: {
      name: 'pod',
      annotations,
      finalizers,
      ownerReferences: owner && [{ kind: owner }],
      ...(grace !== undefined && { deletionTimestamp: iso(5 + grace), deletionGracePeriodSeconds: grace }),
    },
    spec: { restartPolicy, containers: commands.map(([program, ...args]) => ({ command: [program], args })) },
    status: { phase, startTime: iso(0) },
  };
}

const enters = (phase, ready = false) => ({ kind: 'enter', phase, ready });
const waitsUntil = (n) => ({ kind: 'wait', until: second(n) });
const rests = { kind: 'none' };

test.each([
  ['a pending Pod starts', { phase: 'Pending' }, enters('Running', true)],
  ['a never-ready Pod starts unready', { phase: 'Pending', annotations: { [neverReady]: 'true' } }, enters('Running')],
  ['"False" is off', { phase: 'Pending', annotations: { [neverReady]: 'False' } }, enters('Running', true)],
  ['a sleep in a shell line counts', { commands: [['/bin/sh', '-c', 'echo hi; sleep 30 && date']] }, waitsUntil(30)],
  ['a sleep may have a unit', { commands: [['/bin/sleep', '2m']] }, waitsUntil(120)],
  ['the longest container decides', { commands: [['sleep', '20'], ['sleep', '40'], ['date']] }, waitsUntil(40)],
  ['sleep infinity never ends', { commands: [['sleep', 'infinity']], owner: 'Job' }, rests],
  ['a Pod succeeds when its time is up', { commands: [['sleep', '10']] }, enters('Succeeded')],
  ['or fails if it is told to', { annotations: { [runSeconds]: '3', [fail]: 'true' } }, enters('Failed')],
  ['the annotation stands in for a sleep', { annotations: { [runSeconds]: '15' }, owner: 'Job' }, waitsUntil(15)],
  ["a Job's Pod gets the default time", { owner: 'Job' }, waitsUntil(60)],
  ['any other Pod runs on', { owner: 'RayCluster' }, rests],
  ['a Pod that always restarts never ends', { commands: [['sleep', '1']], restartPolicy: 'Always' }, rests],
  ['an ended Pod is left alone', { phase: 'Succeeded' }, rests],
  ['a deleted Pod ends', { grace: 30 }, enters('Failed')],
  ['and is then removed', { phase: 'Failed', grace: 30 }, { kind: 'remove' }],
  ['unless only finalizers hold it', { phase: 'Failed', grace: 0, finalizers: ['example.com/keep'] }, rests],
  ['a deletion that was left half done is completed', { phase: 'Succeeded', grace: 0 }, { kind: 'remove' }],
  ['a slow Pod takes its time to stop', { grace: 30, annotations: { [slowStop]: '8' } }, waitsUntil(13)],
  ['or stays until it is let go', { grace: 30, annotations: { [slowStop]: 'true' } }, rests],
])('%s', (_, pod, step) => {
  expect(nextStep(podWith(pod), second(10), 60)).toEqual(step);
});

test("with no default time, a Job's Pod runs until it is ended", () => {
  expect(nextStep(podWith({ owner: 'Job' }), second(1e6))).toEqual(rests);
});
