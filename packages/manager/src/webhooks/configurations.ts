import {
  groupOf,
  Keys,
  admissionRules,
  kinds,
  type Configuration,
  type KubeObject,
  type LabelSelector,
  type ResourceType,
} from '@sluice/api';
import type { Adapter } from '@sluice/core';
import { namesOf } from '../names.ts';
import { MUTATING, VALIDATING } from '../resource-types.ts';
import {
  bearsOnUser,
  changesCoreObject,
  changesQueuedJob,
  changesRunningJob,
  changesUser,
  changesWorkload,
  changesWorkloadOfPod,
  isPodOfSuspendedKind,
  isStartedPod,
  mustBeHeld,
  notByManager,
} from './conditions.ts';
import { STARTED_POD_PATH, versionOf, webhookPath } from './paths.ts';

export interface WebhookTarget {
  readonly configuration: Configuration;
  /** The enabled adapters and those that they require. */
  readonly adapters: readonly Adapter[];
  /** Who the manager is to the API server. */
  readonly username: string;
  /** How the API server reaches a path of the manager's webhook server. */
  clientConfig(path: string): object;
}

export interface WebhookConfiguration extends KubeObject {
  readonly webhooks?: object[];
}

interface Webhook {
  readonly verb: 'mutate' | 'validate';
  readonly type: ResourceType;
  /** Tells the webhooks of one kind apart. */
  readonly suffix?: string;
  readonly operations: readonly ('CREATE' | 'UPDATE')[];
  readonly condition: string;
  readonly failsOpen?: boolean;
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  /** The kind's own, unless stated. */
  readonly resources?: readonly string[];
  readonly path?: string;
}

function manifestOf(target: WebhookTarget, hook: Webhook): object {
  const { verb, type, suffix = '', operations, condition, failsOpen, namespaceSelector, objectSelector } = hook;
  const { resources = [type.plural], path = webhookPath(verb, type) } = hook;
  return {
    name: `${verb[0]}${type.kind.toLowerCase()}${suffix}.kb.io`,
    admissionReviewVersions: ['v1'],
    clientConfig: target.clientConfig(path),
    rules: [{ apiGroups: [groupOf(type.apiVersion)], apiVersions: [versionOf(type)], operations, resources }],
    namespaceSelector,
    objectSelector,
    // In one expression, because the API server evaluates every one, also after the first is false.
    matchConditions: [
      { name: 'concerns-the-manager', expression: `${notByManager(target.username)} && (${condition})` },
    ],
    sideEffects: 'None',
    failurePolicy: failsOpen ? 'Ignore' : 'Fail',
    timeoutSeconds: failsOpen ? 3 : 10,
    // A later webhook may add the queue label, or undo the hold.
    reinvocationPolicy: verb === 'mutate' ? 'IfNeeded' : undefined,
  };
}

function jobWebhook({ configuration }: WebhookTarget, adapter: Adapter, hook: Omit<Webhook, 'type'>): Webhook {
  return {
    type: adapter.kind,
    namespaceSelector: configuration.managedJobsNamespaceSelector,
    ...hook,
    condition: adapter.webhookCondition ? `(${adapter.webhookCondition}) && (${hook.condition})` : hook.condition,
  };
}

/** These guard the Pods of every kind of job, so they do not depend on the Pod adapter. */
function startedPodWebhooks({ configuration }: WebhookTarget): Webhook[] {
  const shared = {
    verb: 'validate',
    type: kinds.Pod,
    operations: ['UPDATE'],
    path: STARTED_POD_PATH,
    namespaceSelector: configuration.managedJobsNamespaceSelector,
  } as const;
  const objectSelector = { matchExpressions: [{ key: Keys.podSet, operator: 'Exists' }] };
  return [
    { ...shared, suffix: '-resize', resources: ['pods/resize'], condition: isStartedPod },
    { ...shared, suffix: '-started', objectSelector, condition: changesWorkloadOfPod },
  ];
}

function webhooksOf(target: WebhookTarget): Webhook[] {
  const { configuration, adapters } = target;
  const resources = ['workloads', 'workloads/status'];
  const ofWorkloads = { operations: ['UPDATE'], condition: changesWorkload, resources } as const;
  const ofOthers = { operations: ['CREATE', 'UPDATE'], condition: changesCoreObject } as const;
  const ofCoreKinds = admissionRules.flatMap(({ type, defaults }): Webhook[] => [
    ...(defaults ? [{ verb: 'mutate', type, operations: ['CREATE'], condition: 'true' } as const] : []),
    { verb: 'validate', type, ...(type === kinds.Workload ? ofWorkloads : ofOthers) },
  ]);
  const ofJobKinds = adapters.flatMap((adapter) => {
    const held = mustBeHeld(adapter, adapters, configuration);
    // The API server calls again only those webhooks that it has called, and only if they still match. So this one
    // has to match a job that a later webhook has put in a queue, too.
    const others = `!(${held} && (${adapter.heldCondition ?? 'false'}))`;
    const updated = { operations: ['UPDATE'], condition: changesQueuedJob(configuration) } as const;
    const mutatesUpdates = adapter.defaultsOnUpdate
      ? updated.condition
      : adapter.heldBy === 'suspend' && changesRunningJob(adapter, configuration);
    const mutatesOrKeepsUser = (mutatesUpdates ? `(${mutatesUpdates}) || ` : '') + bearsOnUser(configuration);
    const hooks: Omit<Webhook, 'type'>[] = [
      { verb: 'mutate', operations: ['CREATE'], condition: held },
      { verb: 'mutate', suffix: '-unlabelled', operations: ['CREATE'], condition: others, failsOpen: true },
      { verb: 'mutate', suffix: '-update', ...updated, condition: mutatesOrKeepsUser },
      { verb: 'validate', ...updated },
    ];
    return hooks.map((hook) => jobWebhook(target, adapter, hook));
  });
  const keepsUser = { verb: 'mutate', suffix: '-update', operations: ['UPDATE'], condition: changesUser } as const;
  return [...ofCoreKinds, { ...keepsUser, type: kinds.Workload }, ...ofJobKinds, ...startedPodWebhooks(target)];
}

function configurationOf(
  type: ResourceType,
  name: string,
  target: WebhookTarget,
  hooks: Webhook[],
): WebhookConfiguration {
  const webhooks = hooks.map((hook) => manifestOf(target, hook));
  return { apiVersion: type.apiVersion, kind: type.kind, metadata: { name }, webhooks };
}

export const DEFAULT_QUEUES_CONFIGURATION = 'sluice-default-queue-webhook-configuration';

/** The configurations that are installed with the manager. While it is down, they refuse only what it would manage. */
export function webhookConfigurations(target: WebhookTarget): WebhookConfiguration[] {
  const hooks = Object.groupBy(webhooksOf(target), ({ verb }) => verb);
  const names = namesOf(target.configuration);
  return [
    configurationOf(MUTATING, names.mutatingWebhooks, target, hooks.mutate ?? []),
    configurationOf(VALIDATING, names.validatingWebhooks, target, hooks.validate ?? []),
    // Installed empty, so that it goes with the installation and the manager needs no right to create webhooks.
    { apiVersion: MUTATING.apiVersion, kind: MUTATING.kind, metadata: { name: DEFAULT_QUEUES_CONFIGURATION } },
  ];
}

/**
 * In a namespace with a `default` LocalQueue every job is queued, which no fixed selector can say. The leader keeps this
 * configuration for those namespaces, apart from the installed ones, so that GitOps has nothing to revert.
 */
export function defaultQueueWebhooks(target: WebhookTarget, namespaces: readonly string[]): WebhookConfiguration {
  const { adapters, configuration } = target;
  const managed = configuration.managedJobsNamespaceSelector;
  const listed = { key: 'kubernetes.io/metadata.name', operator: 'In', values: [...namespaces] };
  const hooks = (namespaces.length > 0 ? adapters : []).map((adapter) =>
    jobWebhook(target, adapter, {
      verb: 'mutate',
      suffix: '-default-queue',
      operations: ['CREATE'],
      condition: `!${mustBeHeld(adapter, adapters, configuration)} && !${isPodOfSuspendedKind(adapter, adapters)}`,
      namespaceSelector: { ...managed, matchExpressions: [...(managed.matchExpressions ?? []), listed] },
    }),
  );
  return configurationOf(MUTATING, DEFAULT_QUEUES_CONFIGURATION, target, hooks);
}
