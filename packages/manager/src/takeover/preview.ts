import { InputError, keyOf } from '@sluice/api';
import type { Effect } from '@sluice/core';
import { silentLog, systemClock, type Transport } from '@sluice/kube';
import { Controller } from '../controller.ts';
import type { Installation } from '../install/rights.ts';
import type { Runtime } from '../runtime.ts';
import { takeoverAction, actionsOf, type TakeoverAction } from './actions.ts';
import { ReadOnly } from './read-only.ts';
import { rollbackNotes } from './rollback.ts';

export type { TakeoverAction };

/** Far more writes in a row than any one object needs. */
const MOST_ROUNDS = 20;

/** Harmless writes, such as a label, often come first. Pretending that they are stored shows what would follow. */
function pretend(effect: Effect, { cache }: Runtime): boolean {
  if (effect.verb !== 'update' && effect.verb !== 'updateStatus') return false;
  cache.find(effect.object)?.put(keyOf(effect.object), effect.next);
  return true;
}

async function reconcileAll(runtime: Runtime): Promise<TakeoverAction[]> {
  const found: TakeoverAction[] = [];
  for (let round = 0, hasChanged = true; hasChanged && round < MOST_ROUNDS; round++) {
    runtime.scheduling.preview();
    const results = await runtime.reconcilers.preview({ isFirst: round === 0 });
    hasChanged = false;
    for (const result of results) {
      found.push(...actionsOf(result));
      for (const effect of result.effects) hasChanged = pretend(effect, runtime) || hasChanged;
    }
  }
  return found;
}

/** What a manager would do first if it took over this cluster now. It only lists and gets. */
export async function previewTakeover(
  installation: Installation,
  connection: Pick<Transport, 'request'>,
): Promise<TakeoverAction[]> {
  const transport = new ReadOnly(connection);
  const unreadable: TakeoverAction[] = [];
  const controller = new Controller({
    ...installation,
    transport,
    clock: systemClock,
    random: Math.random,
    log: silentLog,
    isPreview: true,
    onUnreadable: (object, problem) => unreadable.push(takeoverAction('ignore', object, `Cannot read it: ${problem}`)),
  });
  controller.runtime.cache.listenToHealth(({ kind, isOptional, failure }) => {
    if (failure === undefined) return;
    const all = { ...kind, metadata: { name: '*' } };
    if (isOptional) unreadable.push(takeoverAction('ignore', all, `Cannot list them: ${failure}`));
    else transport.fail(new InputError(`cannot list ${kind.plural}: ${failure}`));
  });
  async function preview(): Promise<TakeoverAction[]> {
    await controller.watch();
    transport.refuseIfIncomplete();
    const notes = await rollbackNotes(controller.runtime);
    const all = [...unreadable, ...(await reconcileAll(controller.runtime)), ...notes];
    transport.refuseIfIncomplete();
    return [...new Map(all.map((one) => [`${one.action} ${one.kind} ${one.key}`, one])).values()];
  }
  try {
    return await Promise.race([preview(), transport.failure]);
  } finally {
    await controller.stop();
  }
}
