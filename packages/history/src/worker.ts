// The thread of a HistoryThread.
import { parentPort, workerData } from 'node:worker_threads';
import { defined, InputError } from '@sluice/api';
import { HistoryStore } from './store.ts';
import type { Call, Reply } from './thread.ts';

const port = defined(parentPort, 'The history thread runs as a program');
let store: HistoryStore | undefined;
let last = Promise.resolve();

async function replyTo([method, json]: Call): Promise<Reply> {
  try {
    store ??= await HistoryStore.open(workerData as string);
    const args = (JSON.parse(json) as unknown[]).map((value) => value ?? undefined);
    const result = await (store[method] as (...all: unknown[]) => Promise<unknown>)(...args);
    return { json: JSON.stringify(result ?? null) };
  } catch (error) {
    const isInputError = error instanceof InputError;
    if (!isInputError) {
      // The next call connects afresh. A server that hangs would also keep its connections from closing.
      store?.[Symbol.asyncDispose]().catch(() => {});
      store = undefined;
    }
    const { message } = (error instanceof AggregateError ? error.errors[0] : error) as Error;
    return { problem: message, isInputError };
  }
}

port.on('message', (call: Call) => {
  last = last.then(async () => port.postMessage(await replyTo(call)));
});
