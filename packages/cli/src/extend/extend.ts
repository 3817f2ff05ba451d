import { DURATION_EXPECTED, EXTENSION_ANNOTATION, InputError, Keys, durationOf, extensionOf } from '@sluice/api';
import { isTrue, kinds, timestamp, type KubeObject, type Workload } from '@sluice/api';
import { sleep, systemClock, type Client } from '@sluice/kube';
import { durationText, endOfRun } from '@sluice/simulator';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { getTarget } from '../cluster/discovery.ts';
import { openCluster } from '../cluster/open.ts';
import { belongsTo, isWorkload, phaseOf } from '../cluster/stored.ts';
import { sanitize } from '../terminal/text.ts';

const ANSWER_MS = 30_000;
const POLL_MS = 100;

const grantedTo = (workload: Workload): number => extensionOf(workload)?.granted ?? 0;
const runs = (workload: Workload): boolean => phaseOf(workload) === 'admitted' && !isTrue(workload, 'Evicted');

/** Extends every running Workload of the job, or none. */
export async function extend(target: string, duration: string, flags: ConnectionFlags): Promise<void> {
  const seconds = Math.floor((durationOf(duration.trim().toLowerCase()) ?? 0) / 1000);
  if (seconds < 1) throw new InputError(`${JSON.stringify(duration)} ${DURATION_EXPECTED}, and at least 1s`);
  await using cluster = await openCluster(flags);
  const { client } = cluster;
  const running = (await workloadsOf(await getTarget(cluster, target), client)).filter(runs);
  if (running.length === 0)
    throw new InputError(`${target} has no run under way. "sluice explain ${target}" says where it stands`);

  const asked: Workload[] = [];
  const takeBack = (): Promise<unknown> => Promise.all(asked.map((each) => askFor(each, grantedTo(each), client)));
  const ends: number[] = [];
  try {
    for (const workload of running) {
      // With its version, so that two extensions at once cannot add to the same total.
      await askFor(workload, grantedTo(workload) + seconds, client, workload.metadata.resourceVersion);
      asked.push(workload);
      ends.push(endOfRun(await answerTo(workload, seconds, target, client)));
    }
  } catch (error) {
    await takeBack();
    throw error;
  }
  const end = Math.min(...ends);
  const until = end < Infinity ? `, until ${timestamp(end)}` : '';
  console.log(sanitize(`${target} extended by ${durationText(seconds)}${until}`));
}

async function workloadsOf(job: KubeObject, client: Client): Promise<Workload[]> {
  if (isWorkload(job)) return [job];
  const { namespace, uid } = job.metadata;
  const labelled = await client.list<Workload>(kinds.Workload, { namespace, labelSelector: `${Keys.jobUid}=${uid}` });
  if (labelled.length > 0) return labelled;
  // That of a Pod group, or of a Deployment's Pod, is labelled with no Pod.
  return (await client.list<Workload>(kinds.Workload, { namespace })).filter((each) => belongsTo(each, uid));
}

function askFor({ metadata }: Workload, seconds: number, client: Client, resourceVersion?: string): Promise<unknown> {
  const annotations = { [EXTENSION_ANNOTATION]: seconds > 0 ? durationText(seconds) : null };
  return client.patch(kinds.Workload, metadata, { metadata: { annotations, resourceVersion } });
}

/** The Workload once the manager has granted all that was asked for. */
async function answerTo(before: Workload, seconds: number, target: string, client: Client): Promise<Workload> {
  const deadline = systemClock.monotonic() + ANSWER_MS;
  for (; systemClock.monotonic() < deadline; await sleep(systemClock, POLL_MS)) {
    const workload = await client.get<Workload>(kinds.Workload, before.metadata);
    if (!workload || !runs(workload)) throw new InputError(`${target} was not extended: its run has just ended`);
    const { asked, granted = 0, obstacle } = extensionOf(workload) ?? {};
    if (asked !== grantedTo(before) + seconds) continue;
    if (!obstacle) return workload;
    const more = granted - grantedTo(before);
    const offer = more > 0 ? `. It can have ${durationText(more)} more` : '';
    throw new InputError(`${target} was not extended: ${obstacle.message}${offer}`);
  }
  throw new InputError(
    `${target} was not extended: no manager answered within ${ANSWER_MS / 1000}s. Try "sluice doctor"`,
  );
}
