import { plan, type ClusterState, type PlanResult, type Prediction } from '@sluice/simulator';
import { openCluster } from '../cluster/open.ts';
import { configurationOf, readStated, type Stated } from '../files/configuration.ts';
import { printJson } from '../terminal/output.ts';
import { alignColumns } from '../terminal/table.ts';
import { harmless, paint, type Style } from '../terminal/text.ts';
import { adaptersFor, joinContents, readContents, stateOf, warnOfUnloaded } from './files.ts';
import type { PlanFlags } from './flags.ts';
import { readCluster } from './live.ts';

const OUTCOMES: Record<Prediction['outcome'], { text: string; style: Style }> = {
  admitted: { text: 'admitted', style: 'green' },
  waiting: { text: 'waiting', style: 'yellow' },
  preempted: { text: 'preempted', style: 'magenta' },
  evicted: { text: 'evicted', style: 'magenta' },
  neverRuns: { text: 'can never run', style: 'red' },
  notQueued: { text: 'not queued', style: 'dim' },
};

export async function planChange(flags: PlanFlags): Promise<void> {
  // The status if anything is thrown, which means that the input could not be read.
  process.exitCode = 2;
  const outlook = await outlookFor(flags);
  if (flags.output === 'json') printJson(outlook);
  else console.log(drawOutlook(outlook));
  process.exitCode = outlook.isValid ? 0 : 1;
}

async function outlookFor(flags: PlanFlags): Promise<PlanResult> {
  const { manifests, snapshot, stated: changed } = await readContents(flags.filename);
  const given = (await readStated(flags.config)) ?? changed;
  const planOn = async (state: ClusterState, stated: Stated | undefined, namespace?: string): Promise<PlanResult> => {
    const adapters = await adaptersFor(manifests, stated);
    // A second later, so that the new jobs are younger than all existing ones.
    return plan({ ...state, now: state.now + 1000 }, manifests, { adapters, namespace });
  };
  if (flags.against || flags.offline || snapshot) {
    const contents = joinContents([await readContents(flags.against ?? []), { manifests: [], snapshot }]);
    const stated = given ?? contents.stated;
    warnOfUnloaded(stated);
    return planOn(await stateOf({ ...contents, stated }, flags.namespace), stated, flags.namespace);
  }
  await using cluster = await openCluster(flags);
  const lookedUp = (await adaptersFor(manifests, given)).flatMap(({ reads = [] }) => reads);
  const live = await readCluster(cluster.client, flags.config, {
    alsoRead: lookedUp.filter(({ kind }) => kind !== 'Pod'),
  });
  const stated = given ?? live.stated;
  warnOfUnloaded(stated);
  return planOn({ ...live, configuration: configurationOf(stated) }, stated, cluster.namespace);
}

function drawOutlook({ refusals, jobs }: PlanResult): string {
  const rows = jobs.map(({ isNew, title, namespace, outcome, clusterQueue, flavors = [], message }) => [
    `${isNew ? '+' : '~'} ${title}`,
    namespace,
    clusterQueue,
    OUTCOMES[outcome],
    [flavors.length > 0 && `on ${flavors.join(', ')}`, message].filter(Boolean).join(', '),
  ]);
  const counts = Object.entries(OUTCOMES).flatMap(([outcome, { text }]) => {
    const { length } = jobs.filter((job) => job.outcome === outcome);
    return length > 0 ? `${length} ${text}` : [];
  });
  const errors = refusals.map(({ source, object, message }) => harmless(`${source}: ${object}: ${message}`));
  const refused = new Set(refusals.map(({ source, object }) => `${source} ${object}`)).size;
  const total = [...counts, ...(refused > 0 ? [`${refused} refused`] : [])].join(', ') || 'No job is affected';
  return [
    rows.length > 0 && alignColumns([['  JOB', 'NAMESPACE', 'CLUSTERQUEUE', 'WOULD BE', 'DETAILS'], ...rows]),
    errors.map((line) => `${paint('red', 'refused')} ${line}`).join('\n'),
    `${total}. Nothing was written.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
