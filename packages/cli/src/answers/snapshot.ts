import { parseDocuments } from '@sluice/api';
import { snapshotLines, snapshotOf } from '@sluice/simulator';
import { openCluster } from '../cluster/open.ts';
import { checkOutputs } from '../files/overwrites.ts';
import { writeText } from '../files/write.ts';
import { warn, count } from '../terminal/text.ts';
import type { AnswerFlags } from './files.ts';
import { readCluster } from './live.ts';

export async function saveSnapshot(file: string | undefined, flags: AnswerFlags): Promise<void> {
  await checkOutputs([file ?? '-'], [flags.config], flags);
  await using cluster = await openCluster(flags);
  const { objects, now, configSource } = await readCluster(cluster.client, flags.config);
  const configuration =
    configSource && (parseDocuments(configSource.text, configSource.source)[0] as Record<string, unknown>);
  const snapshot = snapshotOf(objects, now, { configuration, featureGates: configSource?.featureGates });
  await writeText(file ?? '-', snapshotLines(snapshot));
  const counted = (kind: string): string => count(objects.filter((object) => object.kind === kind).length, kind);
  if (file) warn(`Saved ${counted('ClusterQueue')} and ${counted('Workload')} to ${file}.`);
}
