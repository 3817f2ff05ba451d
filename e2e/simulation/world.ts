import { describeFieldError, InputError, type ResourceType } from '@sluice/api';
import {
  ancestryOf,
  decideUser,
  defaultEdit,
  defaultJob,
  typeKey,
  validateJob,
  withAnnotations,
} from '@sluice/core/internal';
import { withRequired } from '@sluice/manager';
import { Cluster, Operator, type Stored } from '@sluice/manager/cluster';

import { USER } from '../invariants/users.ts';
import { REPLICA_SET } from './kinds.ts';
import { type Story, storyFrom } from './story.ts';

export const NAMESPACE = 'team';

const OPERATOR = { username: 'system:kube-controller-manager' };

const pluralOf = ({ kind }) => `${kind.toLowerCase()}s`;

/** A cluster with the operators and the webhooks of a story, and what people can do to it. */
export class World extends Cluster {
  readonly story: Story = storyFrom(this.dice);
  readonly operators = this.story.kinds.map((kind) => new Operator(this, kind));
  readonly seed: number;
  readonly #adapters = withRequired(this.story.adapters);
  readonly #ancestry = ancestryOf(this.story.adapters, [], [REPLICA_SET]);

  constructor(seed: number) {
    super(seed);
    this.seed = seed;
  }

  /** The rules of the job webhooks, run on the store itself. They cannot fail or lag, as real ones can. */
  override admit = (manifest: Stored, old?: Stored): Stored => {
    const adapter = this.#adapters.find(({ kind }) => kind.kind === manifest.kind);
    const { store, timeline, story } = this;
    const given = JSON.parse(JSON.stringify(manifest));
    if (!adapter) return given;
    const cluster = {
      get: ({ plural, namespaced }, name, namespace) => store.get(plural, namespaced ? { name, namespace } : { name }),
      list: ({ plural }, index, value) => store.list(plural).filter((object) => index(object).includes(value)),
      confirm: (reference, namespace) => store.get(pluralOf(reference), { name: reference.name, namespace }),
    };
    const context = { cluster, configuration: story.configuration, ancestry: this.#ancestry, now: timeline.now };
    const parsed = adapter.kind.schema.parse(given);
    const job = old ? defaultEdit(adapter, parsed, old, context) : defaultJob(adapter, parsed, context);
    // An operator's Pod is refused only if its owner has just gone, and then it is collected anyway.
    const refusals = job.kind === 'Pod' ? [] : validateJob(adapter, job, old, context);
    if (refusals.length > 0) throw new InputError(refusals.map(describeFieldError).join('; '));
    if (old || job.kind !== 'Pod' || !job.metadata.ownerReferences || !story.hasUserLimits)
      return JSON.parse(JSON.stringify(job));
    // People state their own names. An operator's Pod gets that of its job.
    const guardedKinds = new Set(this.#adapters.map(({ kind }) => typeKey(kind)));
    const { user } = decideUser(job, undefined, OPERATOR, { ...context, guardedKinds });
    return JSON.parse(JSON.stringify(withAnnotations(job, { [USER]: user })));
  };

  create({ apiVersion, kind, plural, namespaced }: ResourceType, name: string, fields): void {
    const metadata = { ...fields.metadata, name, ...(namespaced && { namespace: NAMESPACE }) };
    this.trace.note(() => `a user creates ${plural}/${name} ${JSON.stringify(fields)}`);
    this.store.create(plural, this.admit({ ...fields, apiVersion, kind, metadata }));
  }

  patch(plural: string, { metadata }: Stored, patch: object): void {
    this.trace.note(() => `a user patches ${plural}/${metadata.name} ${JSON.stringify(patch)}`);
    this.store.patch(plural, metadata, patch);
  }

  delete(plural: string, { metadata }: Stored, options = {}): void {
    this.trace.note(() => `a user deletes ${plural}/${metadata.name} ${JSON.stringify(options)}`);
    this.store.delete(plural, metadata, options);
  }

  /** Acts on any one object of a kind, if there is one. */
  withAny(plural: string, act: (object: Stored) => unknown): void {
    const objects = this.store.list(plural);
    if (objects.length > 0) act(this.dice.pick(objects));
  }

  /** Takes between `least` and `most` of the actions, at any time within the duration. */
  schedule(actions: (() => unknown)[], [least, most]: number[], durationMs: number): void {
    const { dice, timeline } = this;
    for (let left = dice.between(least, most); left > 0; left--) {
      timeline.after(dice.between(0, durationMs), dice.pick(actions));
    }
  }
}
