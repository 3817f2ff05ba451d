// The ways in which a Workload waits because of a Reservation, and how a failure is traced to one.
import { timestamp } from '@sluice/api';
import { flavorOptionsOf } from '../../admission/flavors/combinations.ts';
import { onIdleCluster } from '../../admission/idle.ts';
import { onlyNodeRules } from '../../admission/placement.ts';
import { nominateExhaustively } from '../../admission/search.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { FitFailure } from '../../model/fit-failure.ts';
import { NO_POLICIES } from '../../model/policies.ts';
import { timeLeftOf } from '../../model/time-limit.ts';
import type { Verdict, VerdictOf, WaitingReasons } from '../../model/waiting-reasons.ts';
import { NO_USAGE, withoutCaps } from '../../quota/caps.ts';
import { nameOf, type Window } from './openings.ts';
import { supposing } from './present.ts';
import type { Run } from './runs.ts';
import { isUnder } from './set-aside.ts';
import type { TreeWindows } from './tree-windows.ts';

interface AboutWindow {
  reservation: string;
  start: number;
  end: number;
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    /** It does not fit beside what is set aside, and would still run then. */
    heldForWindow: AboutWindow;
    /** It would fit beside that once other Workloads have ended, so it keeps its turn. */
    besideWindow: AboutWindow;
    /** It fits only with what is set aside for its queue. */
    awaitingWindow: AboutWindow;
  }
}

export interface HeldForWindow extends VerdictOf<'heldForWindow'> {}
export interface BesideWindow extends VerdictOf<'besideWindow'> {}
export interface AwaitingWindow extends VerdictOf<'awaitingWindow'> {}
export type WindowVerdict = HeldForWindow | BesideWindow | AwaitingWindow;

const reason = 'WaitingForReservation';
const setsAside = ({ reservation, start, end }: AboutWindow): string =>
  `Reservation ${reservation} sets aside from ${timestamp(start)} until ${timestamp(end)}`;

export const WINDOW_REASONS: WaitingReasons<WindowVerdict> = {
  heldForWindow: {
    reason,
    message: (verdict) => `Its run would not fit beside what ${setsAside(verdict)}`,
    wakesOn: ['timer'],
    blocksNobody: true,
  },
  besideWindow: {
    reason,
    message: (verdict) => `Other Workloads leave it too little beside what ${setsAside(verdict)}`,
    wakesOn: ['release'],
  },
  awaitingWindow: {
    reason,
    message: (verdict) => `It fits only in what ${setsAside(verdict)} for its ClusterQueue`,
    wakesOn: ['timer'],
    blocksNobody: true,
  },
};

export const isWindowVerdict = (verdict: Verdict | undefined): verdict is WindowVerdict =>
  verdict !== undefined && Object.hasOwn(WINDOW_REASONS, verdict.kind);

export const verdictAbout = (kind: WindowVerdict['kind'], window: Window): WindowVerdict => ({
  kind,
  reservation: nameOf(window),
  start: window.start,
  end: window.end,
});

export const runOf = ({ workload, queue, now, startsAt = now }: AdmissionAttempt, delay = 0): Run => ({
  workload,
  queue: queue.node,
  start: Math.max(now, startsAt) + delay,
  length: timeLeftOf(workload),
});

const fitsIn = (attempt: AdmissionAttempt): boolean =>
  !nominateExhaustively({ ...attempt, placementCache: undefined, withoutPreemption: true }).verdict;

/** The first window in which a Workload would fit on an idle cluster, thanks to what is set aside for its queue. */
export function windowThatFits(attempt: AdmissionAttempt, { ahead, quotas }: TreeWindows): Window | undefined {
  const { node } = attempt.queue;
  const tried = new Set<string>();
  for (const { windows, beginning, pools } of ahead) {
    const [own, names] = [beginning, windows].map((some) => some.filter(({ setAside }) => setAside.named.has(node)));
    const isNew = own?.length && tried.size < tried.add(String(names?.map(nameOf))).size;
    if (isNew && supposing(node, pools, quotas, () => fitsIn(onIdleCluster(attempt)))) return own[0];
  }
  return undefined;
}

/** Blames a window for a Workload that does not fit, if it would wait for that window even with room enough. */
export function blameWindow(
  attempt: AdmissionAttempt,
  { obstacles }: FitFailure,
  tree: TreeWindows,
): Verdict | undefined {
  const { queue, predecessor } = attempt;
  const run = runOf(attempt);
  const isTooLarge = obstacles.some((each) => each.kind === 'shortfall' && each.needed > each.reach);
  const own = isTooLarge && windowThatFits(attempt, tree);
  if (own && !fitsIn(onIdleCluster(attempt))) return verdictAbout('awaitingWindow', own);

  for (const scan of tree.ahead.length > 0 && !predecessor ? flavorOptionsOf(attempt) : []) {
    const bars = scan.map(({ charges }) => tree.outlook.barOf(run, queue, charges, []));
    if (bars[0] && bars.every(Boolean)) return verdictAbout('heldForWindow', bars[0]);
  }

  const inFlavor = ({ setAside }: Window): boolean =>
    obstacles.some((each) => 'flavor' in each && each.flavor === setAside.calendar.object.spec.flavor);
  const capping = tree.present.windows.filter(({ setAside }) => setAside.charges.length > 0);
  const suspects = [...tree.closedTo(run), ...capping.filter(({ setAside }) => !setAside.named.has(run.queue))];
  const [near, inTarget] = [suspects.filter(inFlavor), ({ setAside }: Window) => isUnder(run.queue, setAside.target)];
  const window = near.find(inTarget) ?? near[0];
  if (!window) return undefined;
  const idle = onIdleCluster(attempt);
  if (!fitsIn({ ...idle, usage: NO_USAGE, policies: onlyNodeRules(attempt) }))
    return fitsIn(idle) ? verdictAbout('heldForWindow', window) : undefined;
  const fitsOtherwise = fitsIn({ ...attempt, usage: withoutCaps(attempt.usage), policies: NO_POLICIES });
  return fitsOtherwise ? verdictAbout('besideWindow', window) : undefined;
}
