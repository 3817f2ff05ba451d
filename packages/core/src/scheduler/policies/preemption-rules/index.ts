// The gate ConfigurablePreemptions: the PreemptionConfig that a ClusterQueue names adds candidates to its victim searches.
import { keyOf, type PreemptionRule } from '@sluice/api';
import { sameJson } from '../../../base/json.ts';
import { setOrDelete } from '../../../base/maps.ts';
import { Stage } from '../../model/allocation.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { Policy, PolicyHooks, PolicyHost } from '../../model/policy.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { covers, isFor, numberIn, selects, traitsOf, type Party, type Traits } from './selectors.ts';

const STEPS_PER_SELECTOR = 0.1;

export const preemptionRules: Policy = {
  reasons: {},
  create: (host) => (host.options.preemptionRules ? hooksFor(host) : {}),
};

function hooksFor(host: PolicyHost): PolicyHooks {
  const known = new Map<string, Traits>();
  /** Whether a rule may select a Workload of another tree that it did not before. */
  let areCandidatesNew = false;
  function partyOf(workload: WorkloadInfo, queue: ClusterQueueState): Party | undefined {
    const traits = known.get(workload.facts.key);
    return traits && { workload, queue, traits };
  }
  const rulesOf = ({ queue, traits }: Party): PreemptionRule[] =>
    queue.preemptionConfig?.spec.rules?.filter((rule) => isFor(rule, traits)) ?? [];

  return {
    onWorkload({ object, exists }) {
      const key = keyOf(object);
      const workload = exists ? host.workloads.get(key) : undefined;
      const traits = workload && traitsOf(object, workload);
      if (sameJson(traits, known.get(key))) return;
      setOrDelete(known, key, traits);
      if (workload) host.reindex([workload]);
      if (!workload?.allocation) return;
      host.retry(workload.allocation.queue);
      areCandidatesNew = true;
    },

    /** The labels of a ClusterQueue may have changed. */
    onTreeRebuilt: () => void (areCandidatesNew = true),

    beforeCycle() {
      for (const queue of areCandidatesNew ? host.queues.values() : []) if (queue.preemptsAnywhere) host.retry(queue);
      return (areCandidatesNew = false);
    },

    classKey(workload, queue) {
      const party = queue.preemptionConfig && partyOf(workload, queue);
      const rules = party ? rulesOf(party) : [];
      if (!party || rules.length === 0) return undefined;
      const labels = rules.flatMap((rule) => rule.candidateSelectors ?? []).flatMap((each) => each.numericLabels ?? []);
      const numbers = labels.map((label) => numberIn(party.traits, label));
      return [workload.localQueue.key, party.traits.basePriority, ...rules.map(({ name }) => name), ...numbers].join();
    },

    extraVictims({ workload, queue, steps }, trigger, needsNodes) {
      const preemptor = partyOf(workload, queue);
      const rules = preemptor ? rulesOf(preemptor).filter((rule) => rule.activationPolicy.trigger === trigger) : [];
      const selectors = rules.flatMap((rule) => rule.candidateSelectors ?? []);
      if (!preemptor || selectors.length === 0) return undefined;
      return (needsNodes ? queue.reachAmong(host.queues) : queue.peers).flatMap((target) => {
        steps.spend(selectors.length * STEPS_PER_SELECTOR);
        const covering = target.isActive ? selectors.filter((selector) => covers(selector, target, queue)) : [];
        if (covering.length === 0) return [];
        return [...target.allocations.values()].filter((allocation) => {
          const candidate = partyOf(allocation.workload, target);
          const isEnding = allocation.stage < Stage.Running;
          steps.spend(covering.length * STEPS_PER_SELECTOR);
          return candidate && covering.some((selector) => selects(selector, candidate, preemptor, isEnding));
        });
      });
    },
  };
}
