import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { InputError, firstFew } from '@sluice/api';
import {
  columnLines,
  joinTraces,
  kubectlName,
  notesOf,
  parseTrace,
  replay,
  reportOf,
  runsAsCsv,
  summarize,
  tableOf,
  traceOfJobs,
  type ClusterState,
  type Replay,
  type Summary,
  type Trace,
} from '@sluice/simulator';
import { isWorkload } from '../cluster/stored.ts';
import { readConfigSource, type ConfigSource } from '../files/configuration.ts';
import { destinationOf } from '../files/destination.ts';
import { checkOutputs } from '../files/overwrites.ts';
import { labelOf, readText } from '../files/text.ts';
import { writeText } from '../files/write.ts';
import { alignColumns } from '../terminal/table.ts';
import { count, printJson, warn, sanitize } from '../terminal/text.ts';
import {
  MOST_MEBIBYTES,
  adapterFilesOf,
  parseFile,
  applyManifests,
  mergeFiles,
  readFiles,
  stateOf,
  warnOfUnloaded,
  type ParsedFiles,
  type AnswerFlags,
} from './files.ts';

export interface SimulateFlags extends AnswerFlags {
  filename: string[];
  trace?: string[];
  column?: string[];
  map?: Record<string, string>;
  queue?: string;
  compare?: string[];
  report?: string;
}

const labelFor = (paths: readonly string[]): string => paths.map((path) => basename(path)).join(', ');

export async function simulate(flags: SimulateFlags): Promise<void> {
  // On a large machine V8 lets the heap grow to four times what is live, and a long trace keeps much alive.
  setFlagsFromString('--heap-growing-percent=15');
  const given = await readConfigSource(flags.config);
  const { report } = flags;
  const printsReport = report !== undefined && destinationOf(report).is === 'stdout';
  if (printsReport && flags.output) throw new InputError('--report and -o cannot both use the standard output');
  const inputs = [flags.filename, flags.trace, flags.compare, flags.config, adapterFilesOf(given)].flat();
  await checkOutputs(report && !printsReport ? [report, '-'] : ['-'], inputs);

  const read = await readFiles(flags.filename);
  const contents = { ...read, configSource: given ?? read.configSource };
  warnOfUnloaded(contents.configSource);
  const base = await stateOf(contents, undefined, 0);
  const settings = new Map([[labelFor(flags.filename), base]]);
  if (flags.compare) {
    const label = settings.has(labelFor(flags.compare))
      ? `${flags.compare.join(', ')} (compared)`
      : labelFor(flags.compare);
    const other = await readFiles(flags.compare);
    if (!given) warnOfUnloaded(other.configSource);
    settings.set(label, await stateOf(compared(contents, other), undefined, 0));
  }

  const traces: Trace[] = [];
  for (const path of flags.trace ?? []) traces.push(await readTrace(path, base, contents.configSource, flags.column));
  const trace = flags.trace ? joinTraces(traces) : (await jobsIn(contents, base, labelFor(flags.filename))).trace;
  if (trace.jobs.length + trace.leftOut.size === 0)
    throw new InputError(
      `${labelFor(flags.trace ?? flags.filename)}: there is no job to replay. Name a history with --trace`,
    );
  const { columns = [] } = trace;
  if (flags.column && columns.length === 0)
    throw new InputError('--column: no trace is a table, so there are no columns');

  const replays = new Map<string, Replay>();
  for (const [label, setting] of settings) {
    using progress = progressOf(label, trace.jobs.length);
    replays.set(label, replay(setting, trace, { queue: flags.queue, map: flags.map, onProgress: progress.show }));
  }
  if (report) await writeText(report, [reportOf(replays, labelFor(flags.trace ?? flags.filename))]);
  if (printsReport) return;
  const summaries = new Map([...replays].map(([label, result]) => [label, summarize(result)]));
  const [summary, other] = summaries.values();
  const notes = notesOf(summaries, columns);
  const replaced = base.objects.filter(isWorkload).length;
  if (replaced > 0 && flags.trace?.every((path) => !flags.filename.includes(path)))
    notes.push(`The trace takes the place of ${count(replaced, 'Workload')} in ${labelFor(flags.filename)}.`);
  if (flags.output === 'json') printJson({ ...summary, compared: other });
  else if (flags.output === 'csv') await writeText('-', runsAsCsv(replays));
  else console.log(drawSummaries(summaries, notes));
  if (flags.output === 'csv') notes.forEach(warn);
  if (flags.output === 'json') columnLines(columns).forEach(warn);
  if (report) warn(`Wrote ${report}.`);
}

/** A snapshot, or files with both kinds of queue and a flavor, replace `base`. Other files are applied on top of it. */
function compared(base: ParsedFiles, other: ParsedFiles): ParsedFiles {
  const has = (kind: string): boolean => other.manifests.some(({ object }) => object.kind === kind);
  const standsAlone = other.snapshot ?? (has('ClusterQueue') && has('LocalQueue') && has('ResourceFlavor'));
  return standsAlone ? { ...other, configSource: other.configSource ?? base.configSource } : mergeFiles([base, other]);
}

async function readTrace(
  path: string,
  base: ClusterState,
  configSource: ConfigSource | undefined,
  columns: string[] | undefined,
): Promise<Trace> {
  const stats = await stat(path).catch(() => undefined);
  const ofManifests = async (contents: ParsedFiles): Promise<Trace> => {
    const { trace, others } = await jobsIn({ ...contents, configSource }, base, labelOf(path));
    if (others.length > 0)
      warn(`Not replayed from ${labelOf(path)}: ${firstFew(others)}. Queues and policies belong in -f.`);
    return trace;
  };
  if (stats?.isDirectory()) return ofManifests(await readFiles([path]));
  const [text, source] = [await readText(path, MOST_MEBIBYTES), labelOf(path)];
  return parseTrace(text, source, { columns }) ?? ofManifests(parseFile(text, source));
}

/** `others` names the manifests that are no jobs. */
async function jobsIn(
  contents: ParsedFiles,
  base: ClusterState,
  source: string,
): Promise<{ trace: Trace; others: string[] }> {
  const saved = (contents.snapshot?.objects ?? []).filter(isWorkload).map((job) => ({ job, workloads: [job] }));
  const { submissions, settings } = await applyManifests(contents, { ...base, now: 0 });
  const jobs = new Set(submissions.map(({ job }) => job));
  return {
    trace: traceOfJobs([...saved, ...submissions], source, contents.snapshot && Date.parse(contents.snapshot.takenAt)),
    others: settings
      .filter((object) => !jobs.has(object))
      .map(({ kind, metadata }) => kubectlName({ kind, name: metadata.name })),
  };
}

/** A line that is redrawn on a terminal, and elsewhere one line now and then. Short runs show none. */
function progressOf(label: string, total: number): Disposable & { show: (done: number) => void } {
  const { isTTY } = process.stderr;
  const [start, pause] = isTTY ? ['\r\u001B[K', 250] : ['', 10_000];
  let dueAt = performance.now() + Math.max(1000, pause);
  return {
    show(done) {
      if (performance.now() < dueAt) return;
      dueAt = performance.now() + pause;
      const line = `${sanitize(label)}: ${done.toLocaleString('en')} of ${total.toLocaleString('en')} jobs`;
      process.stderr.write(isTTY ? start + line : `${line}\n`);
    },
    [Symbol.dispose]: () => void process.stderr.write(start),
  };
}

function drawSummaries(summaries: ReadonlyMap<string, Summary>, notes: readonly string[]): string {
  const { resource, header, rows } = tableOf(summaries);
  const lines = [`Utilisation and lost hours are those of ${resource}.`, ...notes];
  return `${alignColumns([header.map((cell) => cell.toUpperCase()), ...rows])}\n\n${lines.map(sanitize).join('\n')}`;
}
