import { plan, type ClusterState, type PlanResult, type Prediction } from '@sluice/simulator';
import { openCluster } from '../cluster/open.ts';
import { configurationOf, readConfigSource, type ConfigSource } from '../files/configuration.ts';
import { alignColumns } from '../terminal/table.ts';
import { printJson, sanitize, paint, type Style } from '../terminal/text.ts';
import { adaptersFor, mergeFiles, readFiles, stateOf, warnOfUnloaded, type AnswerFlags } from './files.ts';
import { readCluster } from './live.ts';

export interface PlanFlags extends AnswerFlags {
  filename: string[];
  against?: string[];
  offline?: boolean;
}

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
  const result = await planFor(flags);
  if (flags.output === 'json') printJson(result);
  else console.log(drawPlan(result));
  process.exitCode = result.isValid ? 0 : 1;
}

async function planFor(flags: PlanFlags): Promise<PlanResult> {
  const { manifests, snapshot, configSource: changed } = await readFiles(flags.filename);
  const given = (await readConfigSource(flags.config)) ?? changed;
  const planOn = async (
    state: ClusterState,
    configSource: ConfigSource | undefined,
    namespace?: string,
  ): Promise<PlanResult> => {
    const adapters = await adaptersFor(manifests, configSource);
    // A second later, so that the new jobs are younger than all existing ones.
    return plan({ ...state, now: state.now + 1000 }, manifests, { adapters, namespace });
  };
  if (flags.against || flags.offline || snapshot) {
    const contents = mergeFiles([await readFiles(flags.against ?? []), { manifests: [], snapshot }]);
    const configSource = given ?? contents.configSource;
    warnOfUnloaded(configSource);
    return planOn(await stateOf({ ...contents, configSource }, flags.namespace), configSource, flags.namespace);
  }
  await using cluster = await openCluster(flags);
  const lookedUp = (await adaptersFor(manifests, given)).flatMap(({ reads = [] }) => reads);
  const live = await readCluster(cluster.client, flags.config, {
    alsoRead: lookedUp.filter(({ kind }) => kind !== 'Pod'),
  });
  const configSource = given ?? live.configSource;
  warnOfUnloaded(configSource);
  return planOn({ ...live, configuration: configurationOf(configSource) }, configSource, cluster.namespace);
}

function drawPlan({ refusals, jobs }: PlanResult): string {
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
  const errors = refusals.map(({ source, object, message }) => sanitize(`${source}: ${object}: ${message}`));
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
