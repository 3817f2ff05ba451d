// The quota formulas, worked out from the stored objects alone, to hold the scheduler's accounts against.
import { isTrue, toAmount } from '@sluice/api';
import { allOf } from './histories.ts';

export const holdsQuota = (each) => isTrue(each, 'QuotaReserved') && each.spec.active && !isTrue(each, 'Finished');

export const stillNeeded = ({ spec, status }, name) =>
  spec.podSets.find((each) => each.name === name).count -
  (status?.reclaimablePods?.find((each) => each.name === name)?.count ?? 0);

const sum = (values) => values.reduce((a, b) => a + b, 0);

/** How much more of one pair a ClusterQueue may use. */
export function freeIn(cluster, queueName, flavor, resource) {
  const nodes = [...allOf(cluster, 'ClusterQueue'), ...allOf(cluster, 'Cohort')];
  const parentOf = ({ spec }) => cluster.get(spec.cohortName ?? spec.parentName ?? '', 'Cohort');
  const childrenOf = (node) => nodes.filter((other) => parentOf(other) === node);
  const stated = (node, field, absent) => {
    const quotas = node.spec.resourceGroups.flatMap(({ flavors }) => flavors).find(({ name }) => name === flavor);
    const quantity = quotas?.resources.find(({ name }) => name === resource)?.[field];
    return quantity === undefined ? absent : Number(toAmount(resource, quantity));
  };
  const chargeOf = (each) =>
    sum(
      each.status.admission.podSetAssignments
        .filter(({ flavors, count }) => flavors?.[resource] === flavor && count > 0)
        .map(({ name, count, resourceUsage }) => {
          return (
            (Number(toAmount(resource, resourceUsage[resource])) / count) * Math.min(count, stillNeeded(each, name))
          );
        }),
    );
  const holdersOf = ({ metadata }) =>
    allOf(cluster, 'Workload').filter(
      (each) => holdsQuota(each) && each.status.admission.clusterQueue === metadata.name,
    );

  const total = (node) =>
    stated(node, 'nominalQuota', 0) + sum(childrenOf(node).map((child) => total(child) - kept(child)));
  const kept = (node) => Math.max(0, total(node) - stated(node, 'lendingLimit', Infinity));
  const used = (node) =>
    node.kind === 'ClusterQueue'
      ? sum(holdersOf(node).map(chargeOf))
      : sum(childrenOf(node).map((child) => Math.max(0, used(child) - kept(child))));
  const free = (node) => {
    if (!parentOf(node)) return total(node) - used(node);
    const allowed = total(node) - Math.max(kept(node), used(node)) + stated(node, 'borrowingLimit', Infinity);
    return Math.max(0, kept(node) - used(node)) + Math.min(free(parentOf(node)), allowed);
  };
  return free(cluster.get(queueName, 'ClusterQueue'));
}
