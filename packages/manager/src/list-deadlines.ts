// How long the manager goes on without a kind that it needs.
import { InputError } from '@sluice/api';
import { sleep } from '@sluice/kube';
import type { Runtime } from './runtime.ts';
import type { Watch } from './cache/watch.ts';

const causesOf = (watches: readonly Watch[]): string =>
  [...new Set(watches.flatMap(({ failure }) => failure ?? []))].map((cause) => `: ${cause}`).join('');

const namesOf = (watches: readonly Watch[]): string => watches.map(({ kind }) => kind.plural).join(', ');

/**
 * Waits for a step that lists every kind. A manager that may not list one would otherwise wait for ever, with its cause
 * long scrolled away. A list that is merely long is waited for, since it would be just as long after a restart.
 */
export async function listInTime(
  { configuration, cache, clock, log, signal }: Runtime,
  step: Promise<void>,
): Promise<void> {
  const { cacheSyncTimeout } = configuration.controller;
  if (cacheSyncTimeout <= 0) return step;
  const listed = new AbortController();
  const done = step.finally(() => listed.abort());
  const ended = AbortSignal.any([listed.signal, signal]);
  for (;;) {
    const before = new Map(cache.awaited().map((watch) => [watch, watch.informer?.progress]));
    await Promise.race([done, sleep(clock, cacheSyncTimeout, ended)]);
    signal.throwIfAborted();
    if (listed.signal.aborted) return done;
    const stalled = cache.awaited().filter((watch) => watch.informer?.progress === before.get(watch));
    const needed = stalled.filter(({ isOptional }) => !isOptional);
    const within = `within ${cacheSyncTimeout / 1000}s`;
    if (needed.length > 0)
      throw new InputError(
        `controller.cacheSyncTimeout: could not list ${namesOf(needed)} ${within}${causesOf(needed)}`,
      );
    for (const watch of stalled) {
      const error = `its list brought nothing ${within}`;
      const { apiVersion, plural } = watch.kind;
      log.warn('Cannot watch a resource; retrying.', { resource: `${apiVersion}/${plural}`, error });
      watch.fail(error);
    }
  }
}

/**
 * Rejects once a kind that deciding needs has kept failing for `renewDeadline`, so that a replica which can list it takes
 * over. It looks only after a failed attempt, since the cause may have passed during the wait for the next.
 */
export function whileAbleToLead({ configuration, cache, clock }: Runtime): Promise<never> {
  const { renewDeadline } = configuration.leaderElection;
  const { promise, reject } = Promise.withResolvers<never>();
  const failingSince = new Map<Watch, number>();
  cache.listenToHealth((watch) => {
    if (!cache.failingRequired().includes(watch)) return void failingSince.delete(watch);
    const since = failingSince.get(watch) ?? clock.monotonic();
    failingSince.set(watch, since);
    if (clock.monotonic() - since < renewDeadline) return;
    reject(new InputError(`Giving up the Lease, as the leader cannot list ${namesOf([watch])}${causesOf([watch])}`));
  });
  return promise;
}
