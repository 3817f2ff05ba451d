import { InputError } from '@sluice/api';
import { sleep } from '@sluice/kube';
import type { Controller } from './controller.ts';

/**
 * A manager that may not list some kind would stay unready for ever, with its cause long scrolled away. A list that
 * is merely long is waited for, since it would be just as long after a restart.
 */
export async function watchInTime(controller: Controller): Promise<void> {
  const { configuration, cache, clock, signal } = controller.runtime;
  const { cacheSyncTimeout } = configuration.controller;
  const listed = new AbortController();
  const watching = controller.watch().then(() => listed.abort());
  const ended = AbortSignal.any([listed.signal, signal]);
  for (;;) {
    const sizes = new Map(cache.unlisted().map((watch) => [watch, watch.table.size]));
    await (cacheSyncTimeout > 0 ? sleep(clock, cacheSyncTimeout, ended) : watching);
    signal.throwIfAborted();
    if (listed.signal.aborted) return;
    const stalled = cache.unlisted().filter((watch) => watch.table.size === sizes.get(watch));
    if (stalled.length === 0) continue;
    const kinds = stalled.map(({ kind }) => kind.plural).join(', ');
    throw new InputError(`controller.cacheSyncTimeout: could not list ${kinds} within ${cacheSyncTimeout / 1000}s`);
  }
}
