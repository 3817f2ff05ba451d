import { setTimeout as sleep } from 'node:timers/promises';

import { messageOf } from '@sluice/kube';

import type { Component } from './component.ts';

/** A program of the sandbox failed. The message names it, and ends with the last lines of its log. */
export class SandboxError extends Error {
  override readonly name = 'SandboxError';
}

export async function endOf(component: Component): Promise<SandboxError> {
  return new SandboxError(`${component.name} ended (${await component.ended}):\n${component.lastLines()}`);
}

/** Long, because a manager is ready only once it has listed every object. */
const timeoutMs = 300_000;

/** Retries `probe` until it resolves. It gives up at once if the component, or one that it needs, has ended. */
export async function untilReady(
  components: readonly [Component, ...Component[]],
  probe: () => Promise<unknown>,
  signal?: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    const ended = components.findLast(({ pid }) => !pid);
    if (ended) throw await endOf(ended);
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
