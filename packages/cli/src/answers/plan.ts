import { allKinds } from '@sluice/api';
import { typeKey, type Adapter } from '@sluice/core/internal';
import { plan, type ClusterState, type Notice, type PlanOptions, type PlanResult } from '@sluice/simulator';
import { configurationOf, readConfigSource, type ConfigSource } from '../files/configuration.ts';
import { printJson } from '../terminal/text.ts';
import { drawPlan } from './draw-plan.ts';
import { JOB_TYPES, NOT_IN_SNAPSHOTS, adaptersFor, readFiles, saysWhatIsEnabled, stateOf } from './files.ts';
import { warnOfUnloaded, type AnswerFlags, type ParsedFiles } from './files.ts';

export interface PlanFlags extends AnswerFlags {
  filename: string[];
  against?: string[];
  offline?: boolean;
}

type BaseFlags = Omit<PlanFlags, 'filename'>;

/** What a change is compared against. */
interface Base extends Pick<PlanOptions, 'namespace' | 'user' | 'served' | 'unread'> {
  readonly state: ClusterState;
  readonly configSource: ConfigSource | undefined;
}

export async function planChange(flags: PlanFlags): Promise<void> {
  // The status if anything is thrown, which means that the input could not be read.
  process.exitCode = 2;
  const result = await planFor(flags);
  if (flags.output === 'json') printJson(result);
  else console.log(drawPlan(result));
  process.exitCode = result.isValid ? 0 : 1;
}

async function planFor(flags: PlanFlags): Promise<PlanResult> {
  const change = await readFiles(flags.filename, { isChange: true });
  const given = await readConfigSource(flags.config);
  // The manager answers by its own Configuration.
  if (!flags.against && !flags.offline && !given && !change.configSource) {
    const answer = await (await import('./plan-by-manager.ts')).planByManager(change, flags);
    if (answer) return answer;
  }
  return planAlone(change, flags, given);
}

/** Plans without the manager's help. */
export async function planAlone(change: ParsedFiles, flags: BaseFlags, given?: ConfigSource): Promise<PlanResult> {
  const readBase = flags.against || flags.offline ? baseInFiles : baseInCluster;
  const { state, configSource, ...options } = await readBase(flags, given, change);
  const changed = change.configSource && { ...change.configSource, featureGates: configSource?.featureGates };
  const enabling = given ?? changed ?? configSource;
  warnOfUnloaded(enabling);
  const adapters = await adaptersFor(change.manifests, enabling);
  // A second later, so that the new jobs are younger than all existing ones.
  const result = plan({ ...state, now: state.now + 1000 }, change.manifests, {
    ...options,
    adapters,
    jobTypes: JOB_TYPES,
    configuration: changed && configurationOf(changed),
  });
  const notices: Notice[] = [
    ...(change.notices ?? []),
    ...(changed ? [{ level: 'note', source: changed.source, message: NEW_CONFIGURATION } as const] : []),
    ...(saysWhatIsEnabled(enabling) ? [] : assumedEnabled(change, adapters)),
  ];
  return { ...result, notices: [...notices, ...result.notices] };
}

const NEW_CONFIGURATION = "its Configuration replaces the manager's, which takes a restart";

/** Only Jobs are enabled by default. */
function assumedEnabled({ manifests }: ParsedFiles, adapters: readonly Adapter[]): Notice[] {
  const others = adapters.filter(({ name }) => name !== 'batch/job');
  return others.flatMap(({ name, kind }) => {
    const source = manifests.find(({ object }) => typeKey(object) === typeKey(kind))?.source;
    const message = `no Configuration says whether ${name} is enabled, so it is taken to be. Name one with --config`;
    return source ? { level: 'warning', source, message } : [];
  });
}

async function baseInFiles({ against = [], namespace }: BaseFlags, given: ConfigSource | undefined): Promise<Base> {
  const contents = await readFiles(against);
  const configSource = given ?? contents.configSource;
  const state = await stateOf({ ...contents, configSource, mayBeBroken: true }, namespace);
  return { state, configSource, namespace, unread: contents.snapshot && NOT_IN_SNAPSHOTS.map(({ kind }) => kind) };
}

async function baseInCluster(flags: BaseFlags, given: ConfigSource | undefined, change: ParsedFiles): Promise<Base> {
  const [{ openCluster }, { readCluster }, { servedTypes }, { whoAmI }] = await Promise.all([
    import('../cluster/open.ts'),
    import('./live.ts'),
    import('./served.ts'),
    import('../cluster/users.ts'),
  ]);
  await using cluster = await openCluster(flags);
  const { manifests } = change;
  const lookedUp = (await adaptersFor(manifests, given)).flatMap(({ reads = [] }) => reads);
  const refersToOthers = manifests.some(({ object }) => REFERRING.has(object.kind));
  const alsoRead = [...lookedUp.filter(({ kind }) => kind !== 'Pod'), ...(refersToOthers ? NOT_IN_SNAPSHOTS : [])];
  const [state, served, user] = await Promise.all([
    readCluster(cluster.client, flags.config, { alsoRead }),
    servedTypes(cluster.client, manifests),
    whoAmI(cluster.client),
  ]);
  const unread = allKinds.filter(({ plural }) => state.forbidden.includes(plural)).map(({ kind }) => kind);
  return { state, configSource: state.configSource, namespace: cluster.namespace, user, served, unread };
}

/** The kinds that may name one of `NOT_IN_SNAPSHOTS`. */
const REFERRING = new Set(['AdmissionCheck', 'DynamicQuotaOrchestrator', ...NOT_IN_SNAPSHOTS.map(({ kind }) => kind)]);
