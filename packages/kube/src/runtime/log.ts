export type LogFields = Record<string, unknown>;

type Writer = (message: string, fields?: LogFields) => void;

export interface Log {
  /** For changes of state. It is verbosity 2. */
  debug: Writer;
  info: Writer;
  warn: Writer;
  error: Writer;
  /** Undefined if that much detail is not wanted, so `log.at(5)?.(…)` then costs nothing. */
  at(verbosity: number): Writer | undefined;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {}, at: () => undefined };

export function messageOf(error: unknown): string {
  // Node reports a host that fails at each of its addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The fields that log an unexpected error. */
export function faultFields(error: unknown): LogFields {
  return { error: messageOf(error), stack: error instanceof Error ? error.stack : undefined };
}

/** Runs a consumer's callback, so that a fault in it is logged and stops nothing else. */
export function guarded(log: Log, message: string, fields: LogFields, run: () => void): boolean {
  try {
    run();
    return true;
  } catch (error) {
    log.error(message, { ...fields, ...faultFields(error) });
    return false;
  }
}
