// A role is only an annotation, so a Pod can name one that its Workload lacks, or request more than its role.
import { Keys, isTrue, type Pod, type PodSpec, type Workload } from '@sluice/api';
import { podChargeOf, warning, type Context, type KubeEvent } from '@sluice/core';
import { hasEnded, isDeleted, isGated } from './pod.ts';

export interface Roles {
  readonly pods: readonly Pod[];
  readonly workload: Workload | undefined;
  roleOf(pod: Pod): string;
  /** Set where the Workload has the templates that the Pods are made of, to which a webhook may add containers. */
  readonly fromTemplates?: boolean;
}

const claimsOf = ({ resourceClaims = [] }: PodSpec = {}): Map<string | undefined, unknown[]> =>
  Map.groupBy(resourceClaims, ({ resourceClaimTemplateName }) => resourceClaimTemplateName);

function claimsMore(spec: PodSpec, role: PodSpec | undefined): boolean {
  if (!spec.resourceClaims) return false;
  return [...claimsOf(spec)].some(([template, { length }]) => length > (claimsOf(role).get(template)?.length ?? 0));
}

/** The gated Pods for which the Workload's quota is not enough, each with its Warning. */
export function uncoveredPods(roles: Roles, context: Context): Map<Pod, KubeEvent> {
  const { pods, workload } = roles;
  if (!workload || !isTrue(workload, 'QuotaReserved')) return new Map();
  // The Pods on a worker cluster are made of the hub's.
  const fromTemplates = roles.fromTemplates ?? workload.metadata.labels?.[Keys.multiKueueOrigin] !== undefined;
  const templates = new Map(workload.spec.podSets.map(({ name, template }) => [name, template.spec]));
  const charges = new Map([...templates.keys()].map((name) => [name, podChargeOf(workload, name, context)]));

  function warningFor(pod: Pod): KubeEvent | undefined {
    const name = roles.roleOf(pod);
    const charge = charges.get(name);
    if (!charge) return warning(pod, 'PodFitsNoRole', `It stays gated: its group was admitted with no role ${name}`);
    const [resource] = charge.exceededBy(fromTemplates ? charge.withoutInjected(pod.spec) : pod.spec);
    const excess = resource ?? (!fromTemplates && claimsMore(pod.spec, templates.get(name)) && 'devices');
    if (!excess) return undefined;
    return warning(pod, 'PodExceedsRoleRequests', `It stays gated: it requests more ${excess} than its role ${name}`);
  }

  const uncovered = new Map<Pod, KubeEvent>();
  for (const pod of pods) {
    const event = isGated(pod) && !hasEnded(pod) && !isDeleted(pod) && warningFor(pod);
    if (event) uncovered.set(pod, event);
  }
  return uncovered;
}
