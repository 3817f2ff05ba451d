import type { ObjectMeta } from '@sluice/kube';

/** The annotations that tell a simulated Pod how to behave. */
export const PodAnnotations = {
  /** How long it runs, if its command has no `sleep`. */
  runSeconds: 'sandbox.sluice.dev/run-seconds',
  /** When its time is up it fails. */
  fail: 'sandbox.sluice.dev/fail',
  /** It runs, but does not become ready. */
  neverReady: 'sandbox.sluice.dev/never-ready',
  /** Once deleted it stays terminating: for that many seconds or, with `true`, until the annotation is removed. */
  slowStop: 'sandbox.sluice.dev/slow-stop',
} as const;

export type PodPhase = 'Running' | 'Succeeded' | 'Failed';

export interface SimulatedPod {
  metadata: ObjectMeta;
  spec: {
    restartPolicy?: string;
    containers: { name: string; image?: string; command?: string[]; args?: string[] }[];
  };
  status?: { phase?: string; startTime?: string };
}

export type PodStep =
  | { kind: 'enter'; phase: PodPhase; ready: boolean }
  | { kind: 'remove' }
  | { kind: 'wait'; until: number }
  | { kind: 'none' };

/** What a kubelet would do next with a Pod that is bound to its node. */
export function nextStep(pod: SimulatedPod, now: number, defaultJobSeconds?: number): PodStep {
  const { annotations = {}, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const { phase = 'Pending', startTime = '' } = pod.status ?? {};
  const isOn = (key: string): boolean => !['', 'false'].includes(annotations[key]?.toLowerCase() ?? '');
  const at = (time: number, step: PodStep): PodStep => {
    if (now >= time) return step;
    return Number.isFinite(time) ? { kind: 'wait', until: time } : { kind: 'none' };
  };

  if (deletionTimestamp) {
    const deletedAt = Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
    const delay = isOn(PodAnnotations.slowStop) ? (secondsIn(annotations[PodAnnotations.slowStop]) ?? Infinity) : 0;
    const stoppedAt = delay > 0 ? deletedAt + delay * 1000 : now;
    if (phase !== 'Succeeded' && phase !== 'Failed')
      return at(stoppedAt, { kind: 'enter', phase: 'Failed', ready: false });
    if (deletionGracePeriodSeconds > 0) return at(stoppedAt, { kind: 'remove' });
    // An API server that dies in the middle of a deletion leaves a Pod with no finalizer and no grace period.
    return { kind: pod.metadata.finalizers?.length ? 'none' : 'remove' };
  }
  if (phase === 'Pending') return { kind: 'enter', phase: 'Running', ready: !isOn(PodAnnotations.neverReady) };
  if (phase !== 'Running') return { kind: 'none' };
  const end = Date.parse(startTime) + runSeconds(pod, defaultJobSeconds) * 1000;
  return at(end, { kind: 'enter', phase: isOn(PodAnnotations.fail) ? 'Failed' : 'Succeeded', ready: false });
}

function runSeconds({ metadata, spec }: SimulatedPod, defaultJobSeconds = Infinity): number {
  // Its containers would only be started again.
  if ((spec.restartPolicy ?? 'Always') === 'Always') return Infinity;
  const sleeps = spec.containers.flatMap(
    ({ command = [], args = [] }) => sleepIn([...command, ...args].join(' ')) ?? [],
  );
  if (sleeps.length > 0) return Math.max(...sleeps);
  const ofJob = metadata.ownerReferences?.some(({ kind }) => kind === 'Job');
  return secondsIn(metadata.annotations?.[PodAnnotations.runSeconds]) ?? (ofJob ? defaultJobSeconds : Infinity);
}

function sleepIn(commandLine: string): number | undefined {
  const time = /\bsleep\s+([\w.]+)/.exec(commandLine)?.[1];
  return time === 'infinity' ? Infinity : secondsIn(time);
}

const unitSeconds: Record<string, number> = { m: 60, h: 3600, d: 86_400 };

/** A time as `sleep` takes it, such as `30`, `0.5` or `2m`. */
function secondsIn(text = ''): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : Number(amount) * (unitSeconds[unit] ?? 1);
}
