// The values of `submit`'s flags. What Slurm and Kubernetes would read differently is refused.
import { InvalidArgumentError } from 'commander';

export interface Tasks {
  readonly count: number;
  readonly atOnce: number | undefined;
}

/** Kubernetes' limit for an Indexed Job whose indexes fail one by one. */
const MOST_TASKS = 100_000;
const UNIT_SECONDS = [86_400, 3600, 60, 1];

export function arrayOf(text: string): Tasks {
  const [, first, last, limit] = /^(\d+)-(\d+)(?:%(\d+))?$/.exec(text) ?? [];
  if (first === undefined) throw new InvalidArgumentError('It must be one range, such as 0-99 or 0-99%10.');
  const count = Number(last) - Number(first) + 1;
  if (count < 1 || count > MOST_TASKS) throw new InvalidArgumentError(`It must have 1 to ${MOST_TASKS} tasks.`);
  if (Number(first) !== 0)
    throw new InvalidArgumentError(
      `Kubernetes counts from 0. Use 0-${count - 1}, and add ${first} to JOB_COMPLETION_INDEX.`,
    );
  if (Number(limit) === 0) throw new InvalidArgumentError('At least one task must run at a time.');
  return { count, atOnce: limit === undefined ? undefined : Math.min(count, Number(limit)) };
}

export function secondsOf(text: string): number {
  const [, ...parts] =
    /^(?:([\d.]+)d)?(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?$/i.exec(text) ??
    /^(?:(\d+)-)?(\d+):(\d\d):(\d\d)$/.exec(text) ??
    /^(\d+)-(\d+)(?::(\d\d))?$/.exec(text) ??
    [];
  const seconds = Math.round(UNIT_SECONDS.reduce((sum, unit, index) => sum + unit * Number(parts[index] ?? 0), 0));
  if (seconds >= 1 && seconds < 2 ** 31) return seconds;
  throw new InvalidArgumentError('It must be a time with its units, such as 90s, 1h30m or 2d, or [D-]HH:MM:SS.');
}

export function cpusOf(text: string): string {
  if (/^(\d+m|\d+(\.\d{1,3})?)$/.test(text)) return text;
  throw new InvalidArgumentError('It must be a number such as 4 or 0.5, or thousandths such as 500m.');
}

export function memoryOf(text: string): string {
  if (/^\d+(\.\d+)?([KMGTP]i|[kMGTP])$/.test(text)) return text;
  throw new InvalidArgumentError('It must be an amount with its unit, such as 512Mi or 8Gi.');
}

export function variableOf(text: string): string {
  if (/^[A-Za-z_][\w.-]*=/.test(text)) return text;
  throw new InvalidArgumentError('It must have the form NAME=VALUE.');
}
