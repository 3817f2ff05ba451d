import {
  formatAmount,
  Keys,
  toAmount,
  type ClusterQueue,
  type PodSet,
  type QueuePolicy,
  type Workload,
} from '@sluice/api';
import { setIn } from '@sluice/core';
import { describeTaint } from '@sluice/core/internal';
import { durationText, type Change, type PrioritySource, type QuotaAddition } from './explanation.ts';
import { listed } from './names.ts';

export function changedWorkload(workload: Workload, change: Change): Workload {
  const withPodSets = (edit: (podSet: PodSet) => PodSet): Workload =>
    setIn(workload, ['spec', 'podSets'], workload.spec.podSets.map(edit));
  switch (change.kind) {
    case 'priority':
      return change.from?.kind === 'boost'
        ? setIn(workload, ['metadata', 'annotations', Keys.priorityBoost], String(change.from.boost))
        : setIn(workload, ['spec', 'priority'], change.priority);
    case 'timeLimit':
      return setIn(workload, ['spec', 'maximumExecutionTimeSeconds'], change.seconds);
    case 'podCount':
      return withPodSets((podSet) => (podSet.name === change.podSet ? { ...podSet, count: change.count } : podSet));
    case 'toleration': {
      const { key, value, effect } = change.taint;
      const toleration = { key, operator: 'Equal', value, effect };
      return withPodSets((podSet) =>
        setIn(podSet, ['template', 'spec', 'tolerations'], [...(podSet.template.spec?.tolerations ?? []), toleration]),
      );
    }
    case 'topology':
      return withPodSets((podSet) => {
        const topologyRequest = { ...podSet.topologyRequest, required: undefined, [change.mode]: change.level };
        return podSet.name === change.podSet ? { ...podSet, topologyRequest } : podSet;
      });
    case 'quota':
    case 'preemption':
    case 'userLimit':
      return workload;
  }
}

export function changedQueue(queue: ClusterQueue, change: Change): ClusterQueue {
  if (change.kind === 'quota') return withMoreQuota(queue, change.additions);
  return Object.entries(change.kind === 'preemption' ? change.settings : {}).reduce(
    (edited, [path, value]) => setIn(edited, ['spec', 'preemption', ...path.split('.')], value),
    queue,
  );
}

export function changedPolicy(policy: QueuePolicy, change: Change): QueuePolicy {
  if (change.kind !== 'userLimit' || change.policy !== policy.metadata.name) return policy;
  const { resource, limit } = change;
  return resource
    ? setIn(policy, ['spec', 'perUser', 'resources', resource], limit)
    : setIn(policy, ['spec', 'perUser', 'maxRunning'], Number(limit));
}

function withMoreQuota(queue: ClusterQueue, additions: readonly QuotaAddition[]): ClusterQueue {
  const copy = structuredClone(queue);
  for (const { name: flavor, resources } of copy.spec.resourceGroups.flatMap(({ flavors }) => flavors)) {
    for (const quota of resources) {
      const { name } = quota;
      const extra = additions.find((each) => each.flavor === flavor && each.resource === name)?.amount;
      if (extra) quota.nominalQuota = formatAmount(name, toAmount(name, quota.nominalQuota) + toAmount(name, extra));
    }
  }
  return copy;
}

export function describeChange(change: Change): string {
  switch (change.kind) {
    case 'priority':
      return describePriority(change.priority, change.from);
    case 'preemption': {
      const settings = Object.entries(change.settings).map(([path, value]) => `preemption.${path}: ${value}`);
      return `${listed(settings)} in ClusterQueue ${change.clusterQueue}`;
    }
    case 'userLimit': {
      const { resource, limit, policy } = change;
      return `perUser.${resource ? `resources[${resource}]` : 'maxRunning'}: ${limit} in QueuePolicy ${policy}`;
    }
    case 'topology':
      return change.mode === 'required'
        ? `the annotation ${Keys.podSetRequiredTopology}: ${change.level}`
        : `the annotation ${Keys.podSetPreferredTopology}: ${change.level} in place of the required one`;
    case 'timeLimit':
      return `a time limit of ${durationText(change.seconds)}, as the label ${Keys.maxExecTimeSeconds}: "${change.seconds}"`;
    case 'podCount':
      return `${change.count} ${change.count === 1 ? 'Pod' : 'Pods'}`;
    case 'toleration':
      return `a toleration of ${describeTaint(change.taint)}`;
    case 'quota':
      return listed(change.additions.map(({ flavor, resource, amount }) => `${amount} more ${resource} of ${flavor}`));
  }
}

function describePriority(priority: number, from: PrioritySource | undefined): string {
  switch (from?.kind) {
    case 'WorkloadPriorityClass':
      return `the label ${Keys.priorityClass}: ${from.name}`;
    case 'PriorityClass':
      return `priorityClassName: ${from.name} in its Pod template`;
    case 'boost':
      return `the annotation ${Keys.priorityBoost}: "${from.boost}" on its Workload`;
    case undefined:
      return `a new WorkloadPriorityClass of value ${priority}, named in the label ${Keys.priorityClass}`;
  }
}
