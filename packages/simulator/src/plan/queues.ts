// What a change does to queues, flavors and policies, whether or not a job feels it now.
import { defined, findCondition, formatAmount, isRecord, keyOf, kinds, matchesSelector, toAmount } from '@sluice/api';
import type { KubeObject, LocalQueue, ReservationStatus } from '@sluice/api';
import { getIn, sameJson, typeKey } from '@sluice/core/internal';
import { listed } from '../explain/names.ts';
import { didYouMean, nameOf, type Notice } from '../manifests/finding.ts';
import { isOurs } from '../manifests/served.ts';
import type { Model } from '../model/model.ts';
import { is, isWorkload, knownKindOf, namespaceNamed } from '../model/state.ts';

export interface QueueChange {
  /** Such as `clusterqueue/vision`. */
  readonly object: string;
  readonly namespace?: string;
  readonly isNew: boolean;
  /** An `error` leaves it unable to work. A `warning` may not be what was meant. */
  readonly level: Notice['level'];
  readonly message: string;
}

type Effect = Pick<QueueChange, 'level' | 'message'>;
const note = (message: string): Effect => ({ level: 'note', message });
const warning = (message: string): Effect => ({ level: 'warning', message });

interface Account {
  readonly resource: string;
  readonly flavor: string;
  readonly nominal: bigint;
  readonly held: bigint;
  /** The most that it could get, with all that it may borrow. */
  readonly reach: bigint;
}

interface Standing {
  readonly object: KubeObject;
  /** Set if it does not do its work. */
  readonly inactive?: { readonly reason: string; readonly message: string };
  readonly accounts?: ReadonlyMap<string, Account>;
  readonly reserved?: ReservationStatus;
}

/** How each object other than a Workload stands at one moment. It stays valid when the model changes. */
export type Standings = ReadonlyMap<string, Standing>;

const idOf = (object: KubeObject): string => `${typeKey(object)} ${keyOf(object)}`;

export function standingsOf({ scheduler, now }: Model, objects: readonly KubeObject[]): Standings {
  const stats = new Map(scheduler.stats().clusterQueues.map((each) => [each.object.metadata.name, each]));
  function accountsOf(name: string): Map<string, Account> {
    const { quotas, reserved } = defined(stats.get(name), 'The scheduler does not know a ClusterQueue');
    const reach = new Map(scheduler.reachOf(name).map(({ flavorResource, amount }) => [flavorResource, amount]));
    return new Map(
      [...quotas.keys(), ...reserved.keys()].map((key) => [
        `${key.resource} on ${key.flavor}`,
        { ...key, nominal: quotas.get(key)?.nominal ?? 0n, held: reserved.get(key) ?? 0n, reach: reach.get(key) ?? 0n },
      ]),
    );
  }
  const namespaces = new Map(objects.filter(is(kinds.Namespace)).map((each) => [each.metadata.name, each]));
  function shutOut({ metadata: { namespace = '' }, spec }: LocalQueue): Standing['inactive'] {
    const { labels = {} } = (namespaces.get(namespace) ?? namespaceNamed(namespace)).metadata;
    const queue = stats.get(spec.clusterQueue)?.object;
    if (!queue || matchesSelector(queue.spec.namespaceSelector, labels)) return undefined;
    const message = `the namespaceSelector of ClusterQueue ${spec.clusterQueue} does not select ${namespace}`;
    return { reason: 'NotSelected', message };
  }
  function standingOf(object: KubeObject): Standing {
    if (is(kinds.LocalQueue)(object)) return { object, inactive: shutOut(object) };
    const { name } = object.metadata;
    const isQueue = is(kinds.ClusterQueue)(object);
    const reserved = is(kinds.Reservation)(object) ? scheduler.reservationStatus(name, now) : undefined;
    const active = isQueue
      ? scheduler.clusterQueueReport(name)?.active
      : is(kinds.QueuePolicy)(object)
        ? findCondition(scheduler.policyReport(name, now), 'Active')
        : findCondition({ status: reserved }, 'Active');
    const inactive = active?.status === 'False' ? active : undefined;
    return { object, inactive, accounts: isQueue ? accountsOf(name) : undefined, reserved };
  }
  return new Map(objects.filter((each) => !isWorkload(each)).map((object) => [idOf(object), standingOf(object)]));
}

/** The changes to `settings`, and then each other object for which something follows from them. */
export function queueChanges(before: Standings, after: Standings, settings: readonly KubeObject[]): QueueChange[] {
  const members = Map.groupBy(
    [...after.values()].map(({ object }) => object),
    cohortOf,
  );
  const declared = [...after.values()].flatMap(({ object }) => (is(kinds.Cohort)(object) ? object.metadata.name : []));
  const cohorts = new Set([...declared, ...[...before.values()].flatMap(({ object }) => cohortOf(object) ?? [])]);

  function* cohortEffects(old: KubeObject | undefined, object: KubeObject): Generator<Effect, void, void> {
    const [from, to] = [old && cohortOf(old), cohortOf(object)];
    if (!old && is(kinds.Cohort)(object) && !members.has(object.metadata.name)) {
      const named = [...members.keys()].filter((each) => each !== undefined);
      yield warning(`has no member${didYouMean(object.metadata.name, named)}`);
    }
    if (from === to) return;
    if (to === undefined) return yield note(`leaves cohort ${from}, and so neither borrows nor lends`);
    const move = from === undefined ? `joins cohort ${to}` : `leaves cohort ${from} for ${to}`;
    const others = (members.get(to) ?? []).filter((each) => each !== object).map(({ metadata }) => metadata.name);
    if (others.length > 0) return yield note(`${move}, with ${listed(others)}`);
    const isDeclared = declared.includes(to);
    yield (isDeclared ? note : warning)(
      `${move}, which has no other member${isDeclared ? '' : didYouMean(to, cohorts)}`,
    );
  }

  const stated = new Set(settings.map(idOf));
  return [...new Set([...stated, ...after.keys()])].flatMap((id) => {
    const [old, standing] = [before.get(id), after.get(id)];
    if (!standing) return [];
    const { object } = standing;
    // Nodes and volumes are read only where a flavor has a topology, so one that is not known may yet exist.
    const creation = note(knownKindOf(object)?.onDemand ? 'is applied' : 'is created');
    const edits = !stated.has(id) ? [] : old ? editsOf(old.object, object) : [creation];
    const effects = [
      ...edits,
      ...cohortEffects(old?.object, object),
      ...activityEffects(old, standing),
      ...quotaEffects(old, standing),
      ...(edits.length > 0 ? windowEffects(standing) : []),
    ];
    const subject = { object: nameOf(object), namespace: object.metadata.namespace, isNew: !old };
    return effects.map((effect) => ({ ...subject, ...effect }));
  });
}

const cohortOf = (object: KubeObject): string | undefined =>
  is(kinds.ClusterQueue)(object)
    ? object.spec.cohortName
    : is(kinds.Cohort)(object)
      ? object.spec.parentName
      : undefined;

/** These are meant, or depend on another controller. Any other cause is a fault of the settings. */
const PASSING = new Set([
  'Stopped',
  'Terminating',
  'AdmissionCheckInactive',
  'FairSharingDisabled',
  'NotSelected',
  'Ended',
]);

export const isBroken = (reason: string): boolean => !PASSING.has(reason);

function* activityEffects(old: Standing | undefined, { object, inactive }: Standing): Generator<Effect, void, void> {
  if (old?.inactive?.message === inactive?.message) return;
  if (!inactive) return yield note('becomes active');
  const effect = object.kind.endsWith('Queue') ? 'would admit nothing' : 'would not be active';
  const isNewFault = isBroken(inactive.reason) && !(old?.inactive && isBroken(old.inactive.reason));
  yield { level: isNewFault ? 'error' : 'warning', message: `${effect}: ${inactive.message}` };
}

function* quotaEffects(old: Standing | undefined, { accounts, inactive }: Standing): Generator<Effect, void, void> {
  for (const [what, { resource, nominal, held, reach }] of accounts ?? []) {
    const was = old?.accounts?.get(what);
    const show = (amount: bigint): string => formatAmount(resource, amount);
    if (!was) continue;
    if (held > nominal && (nominal < was.nominal || (held > reach && reach < was.reach))) {
      const rest = held > reach ? 'which is over its quota until jobs end' : 'and borrow the rest if others spare it';
      yield warning(`would hold ${show(held)} of ${show(nominal)} ${what}, ${rest}`);
    }
    if (reach - nominal !== was.reach - was.nominal && reach !== was.reach && reach > 0n && !inactive)
      yield note(`could get at most ${show(reach)} ${what} with borrowing, in place of ${show(was.reach)}`);
  }
}

function* windowEffects({ reserved, inactive }: Standing): Generator<Effect, void, void> {
  const { nextWindow, windows = [], inTheWay } = reserved ?? {};
  if (inactive || !nextWindow) return;
  const jobs = inTheWay ? `, with ${inTheWay.count} ${inTheWay.count > 1 ? 'jobs' : 'job'} in its way` : '';
  yield note(`has its next window from ${nextWindow.start} until ${nextWindow.end}${jobs}`);
  const later = windows.find(({ unmet }) => unmet);
  if (later) yield warning(`could not be met from ${later.start}: ${later.unmet}`);
}

/** A line for each field that differs. The cohort has a line of its own. */
function editsOf(old: KubeObject, object: KubeObject): Effect[] {
  const [from, to] = [fieldsOf(old), fieldsOf(object)];
  return [...new Set([...to.keys(), ...from.keys()])].flatMap((field) => {
    const [was, value] = [from.get(field), to.get(field)];
    if (sameJson(was, value)) return [];
    if (was === undefined) return note(`${field} is set to ${textOf(value)}`);
    return note(
      value === undefined
        ? `${field} is removed, from ${textOf(was)}`
        : `${field} goes from ${textOf(was)} to ${textOf(value)}`,
    );
  });
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

const TOLD_APART = new Set(['metadata', 'spec', 'status', 'resourceGroups', 'cohortName', 'parentName']);

function fieldsOf(object: KubeObject): Map<string, unknown> {
  const fields = new Map<string, unknown>();
  const add = (field: string, value: unknown): void => {
    if (!isRecord(value) || field.endsWith('Selector')) fields.set(field, value);
    else for (const [key, child] of Object.entries(value)) add(`${field}.${key}`, child);
  };
  const stated = Object.entries({ ...object, ...(getIn(object, ['spec']) as object | undefined) });
  for (const [field, value] of stated) if (!TOLD_APART.has(field)) add(field, value);
  if (!isOurs(object)) add('labels', object.metadata.labels);
  const groups = is(kinds.ClusterQueue)(object) || is(kinds.Cohort)(object) ? object.spec.resourceGroups : [];
  for (const { flavors } of groups) {
    for (const { name: flavor, resources } of flavors) {
      for (const { name, ...amounts } of resources) {
        for (const [limit, amount] of Object.entries(amounts))
          if (amount !== undefined) add(`${limit} of ${name} on ${flavor}`, formatAmount(name, toAmount(name, amount)));
      }
    }
  }
  const order = groups.map(({ flavors }) => flavors.map(({ name }) => name).join(', '));
  if (order.length > 0) add('the order of flavors', order.join('; '));
  return fields;
}
