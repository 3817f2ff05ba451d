// The query thread. It keeps a copy of what the scheduler is given, and answers from that.
import { parentPort, workerData } from 'node:worker_threads';
import { defined, InputError, type KubeObject } from '@sluice/api';
import { HttpError, shareEqualParts } from '@sluice/kube';
import { LiveCluster } from '@sluice/simulator';
import { replyTo } from './answers.ts';
import type { Question, Reply, ThreadData, Update } from './protocol.ts';

const port = defined(parentPort, 'The query thread runs as a program');
const data = workerData as ThreadData;
const cluster = new LiveCluster(data.configuration);
let previous: KubeObject | undefined;

const parse = (text: string): KubeObject => (previous = shareEqualParts(JSON.parse(text) as KubeObject, previous));

function refusalOf(error: unknown): Reply {
  if (error instanceof HttpError) return { status: error.status, message: error.message };
  return error instanceof InputError ? { status: 400, message: error.message } : { fault: error as Error };
}

port.on('message', (message: Update | Question) => {
  if ('body' in message) {
    void replyTo(message, cluster, data.adapterLoader)
      .catch(refusalOf)
      .then((reply) => port.postMessage(reply));
    return;
  }
  // An update that throws ends the thread, since its state is then unknown.
  cluster.update(message.changed.map(parse), message.gone.map(parse), Date.now());
  port.postMessage({ body: '' } satisfies Reply);
});
