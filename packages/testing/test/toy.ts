// A job kind with nothing particular to it, for the tests of the rules that all kinds share.
import { PodTemplate, findCondition, isTrue, kinds } from '@sluice/api';
import { jobSchema, setIn, suspendAdapter } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { z } from 'zod';
import { Stage, manifest, template } from '../src/index.ts';

const schema = jobSchema({ pods: z.int(), template: PodTemplate }, {});

export const toyKind = (kind) =>
  suspendAdapter({
    name: `example.com/${kind}`,
    kind: { apiVersion: 'example.com/v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true, schema },
    canBeElastic: kind === 'Toy',
    suspendPath: ['spec', 'suspend'],
    podSets: ({ spec }) => [{ name: 'main', count: spec.pods, template: spec.template, path: ['spec', 'template'] }],
    isActive: ({ status }) => status?.active > 0,
    isReady: ({ status }, [{ count }]) => status?.ready >= count,
    outcome: ({ status }) => status?.outcome,
    reclaimable: ({ status }) => ({ main: status?.done ?? 0 }),
  });

export const toy = toyKind('Toy');

export const job = (metadata = {}, spec = {}, { kind } = toy) =>
  manifest(kind, { spec: { pods: 2, template: template(), ...spec } }, metadata);

export const unqueued = (object) => setIn(object, ['metadata', 'labels'], undefined);

export const ownedBy = (owner, child) =>
  setIn(child, ['metadata', 'ownerReferences'], [{ ...referenceTo(owner), controller: true }]);

export const kueue = (kind, name, fields) => ({
  apiVersion: kinds[kind].apiVersion,
  kind,
  metadata: { name, namespace: kinds[kind].namespaced ? 'default' : undefined },
  ...fields,
});

/** A stage with one job that was admitted, and whose Pods run. */
export function running(sample = job(), options?) {
  const stage = new Stage([toy], options);
  const started = stage.set(stage.start(sample), ['status'], { active: sample.spec.pods });
  return { stage, job: started, workload: stage.workloads[0] };
}

/** Such as `admitted 2`, `waiting 4` or `OutOfSync 3`. */
function stateOf(workload) {
  const held = isTrue(workload, 'Admitted') ? 'admitted' : isTrue(workload, 'QuotaReserved') ? 'reserved' : 'waiting';
  const state = isTrue(workload, 'Finished') ? findCondition(workload, 'Finished').reason : held;
  return `${state} ${workload.spec.podSets[0].count}`;
}

export function settled(stage) {
  stage.settle();
  return stage.workloads.map(stateOf);
}
