import { findCondition, isTrue } from '@sluice/api';
import { placeTemplate, setIn, suspendAdapter } from '@sluice/core';
import type { Adapter, JobPodSet, Outcome, Placement } from '@sluice/core';
import { AppWrapper } from './app-wrapper.ts';
import { exceedsKueue } from './containers.ts';
import { readPodSets } from './pod-sets.ts';

const API_VERSION = 'workload.codeflare.dev/v1beta2';

function infoOf({ name, template }: JobPodSet, placements: readonly Placement[]): object {
  const placement = placements.find((candidate) => candidate.name === name);
  if (!placement) return {};
  // AppWrapper would find a conflict only once it has deployed the components before this one.
  placeTemplate(template, placement);
  const { metadata, spec } = placeTemplate<JobPodSet['template']>({}, placement);
  return { ...metadata, ...spec };
}

/** The wrapper with each component's `podSetInfos` replaced. */
function withInfos(wrapper: AppWrapper, infosOf: (component: number) => object[] | undefined): AppWrapper {
  const components = wrapper.spec.components.map((component, i) => setIn(component, ['podSetInfos'], infosOf(i)));
  return setIn(wrapper, ['spec', 'components'], components);
}

function outcomeOf(wrapper: AppWrapper): Outcome | undefined {
  const phase = wrapper.status?.phase;
  if (phase === 'Succeeded') return { succeeded: true, message: 'The AppWrapper succeeded' };
  // A failed wrapper may keep its Pods for a while, to be looked at.
  if (phase !== 'Failed' || isTrue(wrapper, 'ResourcesDeployed')) return undefined;
  return { succeeded: false, message: findCondition(wrapper, 'Unhealthy')?.message || 'The AppWrapper failed' };
}

export const appWrapper: Adapter<AppWrapper> = suspendAdapter<AppWrapper>({
  name: 'workload.codeflare.dev/appwrapper',
  kind: { apiVersion: API_VERSION, kind: 'AppWrapper', plural: 'appwrappers', namespaced: true, schema: AppWrapper },
  suspendPath: ['spec', 'suspend'],
  delegation: { operator: 'workload.codeflare.dev/appwrapper-controller' },
  podSets: (wrapper, context) => readPodSets(wrapper, context).podSets,
  derivesTemplates: true,
  placesOutsideTemplates: true,
  isActive: (wrapper) => isTrue(wrapper, 'QuotaReserved'),
  isSeenSuspended: ({ status }) => (status?.phase ? status.phase === 'Suspended' : undefined),
  isReady: (wrapper) => isTrue(wrapper, 'PodsReady'),
  outcome: outcomeOf,
  refusals: (wrapper, review) => (review.managed ? readPodSets(wrapper, review).refusals : []),
  hazardUnderKueue: (wrapper, context) =>
    readPodSets(wrapper, context).podSets?.some(({ template }) => exceedsKueue(template.spec ?? {}))
      ? 'Kueue would restart it, since it leaves out the sidecars, claims and host ports of wrapped containers'
      : undefined,
  place(wrapper, placements, podSets) {
    const byComponent = Map.groupBy(podSets, ({ path: [_spec, _components, index] }) => index);
    return withInfos(wrapper, (index) => byComponent.get(index)?.map((podSet) => infoOf(podSet, placements)));
  },
  restore: (wrapper) => withInfos(wrapper, () => undefined),
});
