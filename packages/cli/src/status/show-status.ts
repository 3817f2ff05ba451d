import { InputError, defined } from '@sluice/api';
import { messageOf, sleep, systemClock } from '@sluice/kube';
import type { ClusterStatus } from '@sluice/simulator';
import type { UserFlags } from '../arguments/connection.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { ask } from '../cluster/query.ts';
import { chosenUser, connectionOf, warnOfUserEntry } from '../cluster/users.ts';
import { printJson, paint, sanitize } from '../terminal/text.ts';
import { drawStatus } from './draw.ts';
import { openScreen } from './screen.ts';

export interface StatusFlags extends UserFlags {
  watch?: boolean;
  waiting: number;
  output?: 'json';
}

export async function showStatus(name: string | undefined, flags: StatusFlags): Promise<void> {
  await using cluster = await openCluster(connectionOf(flags));
  const { client, namespace } = cluster;
  warnOfUserEntry(cluster, flags);
  const spec = { name, waiting: flags.waiting, user: await chosenUser(client, flags) };
  const question = { resource: 'queuestatuses', namespace, spec } as const;
  const signal = flags.watch ? interruption() : undefined;
  const answer = await ask<ClusterStatus>(client, question);
  const alone = answer ? undefined : await (await import('./alone.ts')).readStatus(cluster, question.spec, signal);
  let problem = 'The query API no longer answers.';
  const askAgain = async (): Promise<ClusterStatus> => {
    const fresh = await ask<ClusterStatus>(client, question, (message) => (problem = message));
    if (!fresh) throw new Error(problem);
    return fresh;
  };
  const status = answer ?? defined(alone, 'There is no source of the status').status();
  if (signal) return await watch(status, alone?.current ?? askAgain, signal);

  if (name !== undefined && status.roots.length === 0)
    throw new InputError(`there is no Cohort or ClusterQueue "${name}" that you may see`);
  if (flags.output) printJson(status);
  else console.log(drawStatus(status, Date.now()).join('\n'));
}

async function watch(first: ClusterStatus, refresh: () => Promise<ClusterStatus>, signal: AbortSignal): Promise<void> {
  using screen = openScreen();
  let [status, warning, shown] = [first, '', ''];
  while (!signal.aborted) {
    const state = warning + JSON.stringify(status);
    // On a terminal the ages tick.
    if (state !== shown || process.stdout.isTTY)
      screen.show([...(warning ? [paint('red', warning)] : []), ...drawStatus(status, Date.now())]);
    shown = state;
    await sleep(systemClock, 1000, signal);
    if (signal.aborted) return;
    try {
      [status, warning] = [await refresh(), ''];
    } catch (error) {
      // A stale view would look like an idle cluster.
      warning = `This may be out of date. ${sanitize(messageOf(error))}`;
    }
  }
}
