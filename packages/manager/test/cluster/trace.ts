import { type Condition, keyOf } from '@sluice/api';
import type { ApiRequest } from '@sluice/kube';

import type { Change, Stored } from './store.ts';
import type { Timeline } from './timeline.ts';

/** The story of a run, to read when it fails. Lines are made only then. */
export class Trace {
  readonly #timeline: Timeline;
  readonly #entries: [at: number, line: () => string][] = [];

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  note(text: string | (() => string)): void {
    this.#add(typeof text === 'string' ? () => text : text);
  }

  request({ method, path }: ApiRequest, result: string): void {
    if (path.includes('/events') || (method === 'GET' && result === 'done')) return;
    this.#add(() => `${method} ${path.replace(/^.*?\/v\d\w*\/(namespaces\/\w+\/)?/, '')}: ${result}`);
  }

  change({ version, plural, before, after }: Change): void {
    const object = after ?? before;
    if (!object || plural === 'events') return;
    this.#add(() => `  v${version} ${object.kind} ${keyOf(object)} ${after ? summaryOf(after) : 'is gone'}`);
  }

  lines(): string[] {
    return this.#entries.map(([at, line]) => `${(at / 1000).toFixed(3).padStart(9)} ${line()}`);
  }

  #add(line: () => string): void {
    this.#entries.push([this.#timeline.elapsed, line]);
  }
}

function summaryOf(object: Stored): string {
  const { conditions = [] } = (object.status ?? {}) as { conditions?: Condition[] };
  const facts = conditions.map(({ type, status, reason }) => `${type}=${status}${reason ? `(${reason})` : ''}`);
  if (object.kind === 'Job') {
    const { spec, status } = object;
    facts.unshift(spec.suspend ? 'suspended' : 'started', `active=${status?.active ?? 0}`);
  }
  if (object.kind === 'Workload') {
    facts.unshift(object.spec.queueName, `pods=${object.spec.podSets.map(({ count }) => count).join('+')}`);
    facts.push(...(object.status?.reclaimablePods ?? []).map(({ name, count }) => `reclaimable=${name}:${count}`));
    facts.push(...(object.status?.unhealthyNodes ?? []).map(({ name }) => `lost=${name}`));
  }
  if (object.kind === 'Pod') {
    const { schedulingGates = [], nodeSelector = {} } = object.spec;
    facts.unshift(object.status?.phase ?? 'Pending', `gates=${schedulingGates.length}`, ...Object.values(nodeSelector));
  }
  if (object.metadata.deletionTimestamp) facts.push('deleting');
  if (object.metadata.finalizers) facts.push('finalizer');
  return facts.join(' ');
}
