export interface Benchmark {
  readonly name: string;
  readonly about: string;
  /** It takes minutes, so it runs only when it is named. */
  readonly onRequest?: boolean;
  run(): Record<string, string> | Promise<Record<string, string>>;
}

/** Milliseconds of this thread's CPU time, which other work on the machine hardly disturbs. */
export function timeOf(work: () => void): number {
  const before = process.threadCpuUsage();
  work();
  const { user, system } = process.threadCpuUsage(before);
  return (user + system) / 1000;
}

/** The bytes that are still in use after a full collection. */
export function liveHeap(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en');
export const milliseconds = (value: number): string => `${value < 99 ? value.toPrecision(2) : whole(value)} ms`;
export const mebibytes = (bytes: number): string => `${whole(bytes / 2 ** 20)} MiB`;
