import type { Log, LogFields } from '@sluice/kube';

/** A log of JSON lines on stderr. */
export function jsonLog({ debug = false } = {}): Log {
  const at =
    (level: string) =>
    (msg: string, fields?: LogFields): void => {
      process.stderr.write(`${JSON.stringify({ level, ts: new Date().toISOString(), msg, ...fields })}\n`);
    };
  return { debug: debug ? at('debug') : () => {}, info: at('info'), warn: at('warn'), error: at('error') };
}
