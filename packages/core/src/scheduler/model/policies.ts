// All policies by hook. Most have few of the hooks, and it is slow to ask each for one that it lacks.
import type { PolicyHooks } from './policy.ts';

type HookName = keyof PolicyHooks;

/** For each hook, the policies that have it, in their order. */
export type Policies = { readonly [Name in HookName]-?: readonly Required<Pick<PolicyHooks, Name>>[] };

export const NO_POLICIES: Policies = {
  settingsFrom: [],
  filter: [],
  classKey: [],
  groupOf: [],
  bars: [],
  veto: [],
  vetoAssignment: [],
  nodeRules: [],
  fitsLater: [],
  protects: [],
  extraVictims: [],
  explain: [],
  limitsOfExtension: [],
  beforeCycle: [],
  startCycle: [],
  onRejected: [],
  wakeAt: [],
  causeOfWake: [],
  evictions: [],
  onTime: [],
  onUsage: [],
  onIndexed: [],
  onClaim: [],
  settle: [],
  catchUp: [],
  onPlannedUsage: [],
  onWorkload: [],
  onQueuePolicy: [],
  onReservation: [],
  onTreeRebuilt: [],
  whyInactive: [],
  report: [],
  reportReservation: [],
};

export function byHook(all: readonly PolicyHooks[]): Policies {
  const names = Object.keys(NO_POLICIES) as HookName[];
  return { ...NO_POLICIES, ...Object.fromEntries(names.map((name) => [name, all.filter((each) => each[name])])) };
}

/** The first answer that any of the policies gives. */
export function firstAnswer<Hooks, T>(
  policies: readonly Hooks[],
  ask: (policy: Hooks) => T | undefined,
): T | undefined {
  for (const policy of policies) {
    const answer = ask(policy);
    if (answer !== undefined) return answer;
  }
  return undefined;
}
