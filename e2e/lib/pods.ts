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

/** Runs `work`, and hands `onEvent` each change that is meanwhile made to the namespace's objects of one kind. */
export async function watching(t, kind, onEvent, work) {
  const type = await t.api.typeOf(kind);
  const { namespace } = t;
  const { resourceVersion } = (await t.api.client.pages(type, { namespace }).next()).value;
  const stopping = new AbortController();
  const ended = t.api.client
    .watch(type, { namespace, resourceVersion, signal: stopping.signal, onOpen() {}, onEvent })
    .catch((error) => error);
  await work().finally(() => stopping.abort());
  assert.equal(await ended, stopping.signal.reason, `the watch on ${type.plural} ended early`);
}

/** Whether a Pod has a node and has not ended, by its latest watch event. */
export const occupies = ({ type, object: { spec, status } }) =>
  type !== 'DELETED' && Boolean(spec?.nodeName) && !['Succeeded', 'Failed'].includes(status.phase);

/** Runs `work`, and fails if more of the namespace's Pods than `most` ever have a node and have not ended. */
export async function runsAtMost(t, most, work) {
  const bound = new Set();
  let peak = 0;
  function count(event) {
    bound[occupies(event) ? 'add' : 'delete'](event.object.metadata.uid);
    peak = Math.max(peak, bound.size);
  }
  await watching(t, Pod, count, work);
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
