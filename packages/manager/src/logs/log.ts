import { styleText } from 'node:util';
import type { Log, LogFields } from '@sluice/kube';

/** What Kueue's `--zap-` flags choose. */
export interface LogOptions {
  /** `error` shows nothing else, and `panic` nothing. From 0, each step adds detail. */
  readonly level?: number | 'error' | 'panic';
  /** By default `console` on a terminal, and `json` elsewhere. */
  readonly encoder?: 'json' | 'console';
  /** From which level a line keeps the stack of its fault. */
  readonly stacktraceLevel?: 'info' | 'warn' | 'error' | 'panic';
  readonly timeEncoding?: keyof typeof TIMES;
  readonly output?: NodeJS.WritableStream & { isTTY?: boolean };
}

const TIMES = {
  epoch: (now: number): number => now / 1000,
  millis: (now: number): number => now,
  nano: (now: number): number => now * 1e6,
  iso8601: (now: number): string => new Date(now).toISOString(),
  rfc3339: (now: number): string => new Date(now).toISOString().replace(/\.\d+/, ''),
  rfc3339nano: (now: number): string => new Date(now).toISOString(),
};

/** On the scale of verbosity. */
const RANKS = { panic: -3, error: -2, warn: -1, info: 0 };
const STATE_CHANGES = 2;
const COLOURS = { error: 'red', warn: 'yellow', info: 'green' } as const;

/** What a terminal would act on. JSON's own escapes miss all but the lowest of these. */
const ACTIVE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const inert = (text: string): string =>
  text.replaceAll(ACTIVE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

const jsonOf = (value: unknown): string =>
  inert(JSON.stringify(value, (_, field: unknown) => (typeof field === 'bigint' ? String(field) : field)));

export function createLog(options: LogOptions = {}): Log {
  const { level: least = 0, output = process.stderr, stacktraceLevel = 'error', timeEncoding = 'iso8601' } = options;
  const { encoder = output.isTTY ? 'console' : 'json' } = options;
  const verbosity = typeof least === 'number' ? least : RANKS[least];

  function writerAt(rank: number, level: string): Log['info'] | undefined {
    if (rank > verbosity) return undefined;
    return (msg, { logger = 'sluice', stack, ...fields } = {}) => {
      const ts = TIMES[timeEncoding](Date.now());
      const stacktrace = rank <= RANKS[stacktraceLevel] && typeof stack === 'string' ? stack : undefined;
      if (encoder === 'json')
        return void output.write(`${jsonOf({ level, ts, logger, msg, ...fields, stacktrace })}\n`);
      const colour = COLOURS[level as keyof typeof COLOURS] ?? 'dim';
      const label = styleText(colour, (rank > 0 ? `v${rank}` : level).padEnd(5), { stream: output });
      const frames = stacktrace?.split('\n').map((frame) => `    ${inert(frame)}`) ?? [];
      output.write(`${[[ts, label, inert(msg), ...pairsOf(fields)].join(' '), ...frames].join('\n')}\n`);
    };
  }

  const ignore = (): void => {};
  const at = (detail: number): Log['info'] | undefined => writerAt(detail, `Level(-${detail})`);
  return {
    at,
    debug: at(STATE_CHANGES) ?? ignore,
    info: writerAt(RANKS.info, 'info') ?? ignore,
    warn: writerAt(RANKS.warn, 'warn') ?? ignore,
    error: writerAt(RANKS.error, 'error') ?? ignore,
  };
}

function pairsOf(fields: LogFields): string[] {
  const shown = (value: unknown): string =>
    typeof value === 'string' && /^[\w./:@,-]+$/.test(value) ? value : jsonOf(value);
  return Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${shown(value)}`));
}

/** A log that adds fields, as they are at that moment, to every line. */
export function withFields(log: Log, common: () => LogFields): Log {
  const adding =
    (write: Log['info']): Log['info'] =>
    (message, fields) =>
      write(message, { ...common(), ...fields });
  return {
    debug: adding(log.debug),
    info: adding(log.info),
    warn: adding(log.warn),
    error: adding(log.error),
    at(detail) {
      const write = log.at(detail);
      return write && adding(write);
    },
  };
}
