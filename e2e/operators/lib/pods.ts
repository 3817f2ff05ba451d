// Pods that behave alike on simulated nodes and on real ones, and the steps that wait for them and count them.
import assert from 'node:assert/strict';

import { PodAnnotations } from '@sluice/sandbox';

import { key } from '../../lib/jobs/builders.ts';
import { Pod, job } from '../../lib/objects.ts';
import { occupies, watching } from '../../lib/pods.ts';
import { RACK } from '../../lib/topology/cluster.ts';
import { nodesOf } from './cluster.ts';

/** Real operators take their time, and real nodes pull images. */
export const soon = (t, check) => t.eventually(check, t.cluster.sandbox ? 60 : 120);

/** Not in canonical form, so that a write that normalizes it is noticed. */
export const SMALL = { cpu: '0.1' };

// Options of a template.
export const SLOW = { annotations: { [PodAnnotations.slowStop]: '5' } };
export const UNREADY = { annotations: { [PodAnnotations.neverReady]: 'true' } };

/** Gives each container of a manifest a program that does what the template's annotations tell a simulated node. */
export function runnable(manifest, name?: string) {
  return JSON.parse(JSON.stringify(manifest), (_, value) => {
    const annotations = value?.metadata?.annotations ?? {};
    const stop = `usleep ${annotations[PodAnnotations.slowStop] ?? 0}000000; exit 1`;
    const ready = annotations[PodAnnotations.neverReady] ? ['test', '-e', '/tmp/ready'] : ['true'];
    for (const container of value?.spec?.containers ?? []) {
      Object.assign(container, {
        name: name ?? container.name,
        image: 'busybox:1.37',
        // A simulated Pod would end after the time of a `sleep`.
        command: ['sh', '-c', `trap '${stop}' TERM; until [ -e /tmp/end ]; do usleep 200000; done`],
        readinessProbe: { exec: { command: ready }, periodSeconds: 1 },
        livenessProbe: { exec: { command: ['true'] } },
      });
    }
    return value;
  });
}

const touch = (t, pod, file) =>
  t.kubectl(['exec', `--namespace=${t.namespace}`, pod.metadata.name, '--', 'touch', file]);
export const succeed = (t, pods) =>
  t.cluster.sandbox ? t.endPods(pods) : Promise.all(pods.map((pod) => touch(t, pod, '/tmp/end')));
export const makeReady = (t, pod) => (t.cluster.sandbox ? t.setPodState(pod, 'Running') : touch(t, pod, '/tmp/ready'));

/** A batch Job that takes that many Pods' quota in one rack. */
export const rival = (name, pods, rack, labels?) =>
  runnable(
    job(name, 'main', SMALL, { pods, labels, template: { labels: { rival: name }, nodeSelector: { [RACK]: rack } } }),
  );
export const preemptor = (t, pods) => rival('urgent', pods, 'first', { [key('priority-class')]: t.name('high') });

/** Selects the Pods of the job under test. */
const OWN = '!rival';

async function racksOf(t): Promise<Map<string, string>> {
  return new Map((await nodesOf(t)).map(({ metadata }) => [metadata.name, metadata.labels[RACK]]));
}

/** Waits until exactly `count` Pods run, all in `rack` if it is given, and returns them. */
export async function run(t, count, { rack, selector = OWN } = {}) {
  const racks = await racksOf(t);
  return soon(t, async () => {
    const all = await t.list(Pod, selector);
    const pods = all.filter(({ metadata, status }) => !metadata.deletionTimestamp && status.phase === 'Running');
    const seen = all.map(({ metadata, spec, status }) => `${metadata.name} ${status.phase} ${spec.nodeName ?? ''}`);
    const placed = pods.every(({ spec }) => !rack || racks.get(spec.nodeName) === rack);
    assert.ok(
      pods.length === count && placed,
      `wanted ${count} Pods in ${rack ?? 'any rack'}, saw: ${seen.join(', ')}`,
    );
    return pods;
  });
}

/** Runs `work`, and fails if a rack ever holds more Pods than `quota`. `work` can ask when the job last left a rack. */
export async function withinQuota(t, quota, work) {
  const racks = await racksOf(t);
  const held = Object.fromEntries([...racks.values()].map((rack) => [rack, new Map()]));
  const [excess, leftAt] = [[], {}];
  function count(event) {
    const { metadata, spec } = event.object;
    const rack = racks.get(spec?.nodeName);
    if (!spec?.nodeName) return;
    if (!rack) excess.push(`${metadata.name} ran on no flavor`);
    else if (occupies(event)) held[rack].set(metadata.uid, metadata.name);
    else if (held[rack].delete(metadata.uid) && !metadata.labels?.rival) leftAt[rack] = performance.now();
    if (held[rack]?.size > quota) excess.push(`${rack}: ${[...held[rack].values()].join(' ')}`);
  }
  await watching(t, Pod, count, () => work(leftAt));
  assert.deepEqual(excess, [], `more Pods ran than the quota of ${quota}`);
}
