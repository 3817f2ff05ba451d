import type { TraceBuilder, TraceJob } from './trace.ts';

interface Run {
  readonly job: TraceJob;
  readonly assumptions: readonly string[];
  readonly start: number;
  readonly state: string;
}

const CUT_SHORT = 'a job whose last run was preempted or evicted ends at the run time that it had reached';

const wasEvicted = ({ state }: Run): boolean => /^(preempted|evicted)$/i.test(state);

/** A history has a row for each run. The replay preempts by itself, so a job is as long as its last run. */
export class LastRuns {
  /** By the UID of the Workload. */
  readonly #jobs = new Map<string, { last: Run; firstStart: number }>();

  add(workload: string, run: Run): void {
    const { last = run, firstStart = run.start } = this.#jobs.get(workload) ?? {};
    const isLater = run.start > last.start || (run.start === last.start && wasEvicted(last));
    this.#jobs.set(workload, { last: isLater ? run : last, firstStart: Math.min(firstStart, run.start) });
  }

  /** Of jobs that arrived in one second, the one that started first was ahead. */
  addTo(trace: TraceBuilder): void {
    const jobs = [...this.#jobs.values()].sort(
      (a, b) => a.last.job.arrival - b.last.job.arrival || a.firstStart - b.firstStart,
    );
    for (const { last } of jobs)
      trace.add(last.job, wasEvicted(last) ? [...last.assumptions, CUT_SHORT] : last.assumptions);
  }
}
