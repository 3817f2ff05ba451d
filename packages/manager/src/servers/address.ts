import { InputError } from '@sluice/api';

export interface Address {
  /** Undefined for all interfaces. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Reads `host:port`, `[::1]:port` or `:port`. Undefined for `0` and the empty string, which turn a server off. */
export function addressOf(bindAddress: string | undefined): Address | undefined {
  if (!bindAddress || bindAddress === '0') return undefined;
  const split = bindAddress.lastIndexOf(':');
  return {
    host: bindAddress.slice(0, split).replace(/^\[|\]$/g, '') || undefined,
    port: Number(bindAddress.slice(split + 1)),
  };
}

/** Names the setting to change if a server cannot listen. */
export async function listening<Server>(setting: string, start: Promise<Server>): Promise<Server> {
  try {
    return await start;
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall ? new InputError(`${setting}: ${message}`) : error;
  }
}
