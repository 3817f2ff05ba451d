export type LogFields = Record<string, unknown>;

export interface Log {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {} };

export function messageOf(error: unknown): string {
  // Node reports a host that fails at each of its addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Runs a consumer's callback, so that a fault in it is logged and stops nothing else. */
export function guarded(log: Log, message: string, fields: LogFields, run: () => void): boolean {
  try {
    run();
    return true;
  } catch (error) {
    log.error(message, { ...fields, error: messageOf(error), stack: error instanceof Error ? error.stack : undefined });
    return false;
  }
}
