// Steps for scenarios that count real Pods against quota.
import assert from 'node:assert/strict';

import { Pod, range } from './objects.ts';

const SLOW_STOP = 'sandbox.sluice.dev/slow-stop';

/** Options of a template whose Pods stay terminating until `letStop`. */
export const slowToStop = (grace = 300) => ({
  terminationGracePeriodSeconds: grace,
  annotations: { [SLOW_STOP]: 'true' },
});

export const letStop = (t, pods) =>
  Promise.all(pods.map((pod) => t.patch(pod, { metadata: { annotations: { [SLOW_STOP]: null } } })));

/** Runs `work`, and fails if more of the namespace's Pods than `most` ever have a node and have not ended. */
export async function runsAtMost(t, most, work) {
  const type = await t.api.typeOf(Pod);
  const { value: first } = await t.api.client.pages(type, { namespace: t.namespace }).next();
  const [bound, stopping] = [new Set(), new AbortController()];
  let peak = 0;
  const watching = t.api.client
    .watch(type, {
      namespace: t.namespace,
      resourceVersion: first.resourceVersion,
      signal: stopping.signal,
      onOpen() {},
      onEvent({ type: change, object: { metadata, spec, status } }) {
        const runs = change !== 'DELETED' && spec?.nodeName && !['Succeeded', 'Failed'].includes(status.phase);
        bound[runs ? 'add' : 'delete'](metadata.uid);
        peak = Math.max(peak, bound.size);
      },
    })
    .catch((error) => error);
  await work().finally(() => stopping.abort());
  assert.equal(await watching, stopping.signal.reason, 'the watch on Pods ended early');
  assert.ok(peak > 0 && peak <= most, `${peak} Pods ran at once, with quota for ${most}`);
}

/** Makes Pods from a template, as the operator of `owner` would. */
export function makePods(t, owner, role, template, count) {
  const { apiVersion, kind, metadata } = owner;
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const podAt = (index) => ({
    ...Pod,
    metadata: { ...template.metadata, name: `${metadata.name}-${role}-${index}`, ownerReferences },
    spec: template.spec,
  });
  return Promise.all(range(count).map((index) => t.create(podAt(index))));
}
