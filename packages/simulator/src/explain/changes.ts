import { formatAmount, toAmount, type ClusterQueue, type PodSet, type Workload } from '@sluice/api';
import { setIn } from '@sluice/core';
import { describeTaint } from '@sluice/core/internal';
import { durationText, type Change, type QuotaAddition } from './explanation.ts';
import { listed } from './names.ts';

export function changedWorkload(workload: Workload, change: Change): Workload {
  const withPodSets = (edit: (podSet: PodSet) => PodSet): Workload =>
    setIn(workload, ['spec', 'podSets'], workload.spec.podSets.map(edit));
  switch (change.kind) {
    case 'priority':
      return setIn(workload, ['spec', 'priority'], change.priority);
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
    case 'quota':
      return workload;
  }
}

export function withMoreQuota(queue: ClusterQueue, additions: readonly QuotaAddition[]): ClusterQueue {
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
      return `priority ${change.priority}`;
    case 'timeLimit':
      return `a time limit of ${durationText(change.seconds)}`;
    case 'podCount':
      return `${change.count} ${change.count === 1 ? 'Pod' : 'Pods'}`;
    case 'toleration':
      return `a toleration of ${describeTaint(change.taint)}`;
    case 'quota':
      return listed(change.additions.map(({ flavor, resource, amount }) => `${amount} more ${resource} of ${flavor}`));
  }
}
