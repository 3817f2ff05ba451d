import { setTimeout as sleep } from 'node:timers/promises';

import { messageOf } from '@sluice/kube';

import type { Component } from './component.ts';

/** The sandbox could not start. The message names the program and ends with its last words. */
export class SandboxError extends Error {
  override readonly name = 'SandboxError';
}

const patienceMs = 150_000;

/** Retries `probe` until it resolves. It gives up at once if the component, or one that it needs, has ended. */
export async function untilReady(
  components: readonly [Component, ...Component[]],
  probe: () => Promise<unknown>,
  signal?: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    signal?.throwIfAborted();
    const ended = components.findLast(({ pid }) => !pid);
    if (ended) throw new SandboxError(`${ended.name} ended (${await ended.ended}):\n${ended.lastLines()}`);
    try {
      await probe();
      return;
    } catch (error) {
      if (performance.now() > deadline) {
        const [waited] = components;
        throw new SandboxError(`${waited.name} did not become ready (${messageOf(error)}):\n${waited.lastLines()}`);
      }
    }
    await sleep(100);
  }
}
