import { parseDocuments } from '@sluice/api';
import { snapshotLines, snapshotOf } from '@sluice/simulator';

import { openCluster } from '../cluster/open.ts';
import { count } from '../terminal/text.ts';
import type { AnswerFlags } from './flags.ts';
import { readCluster } from './live.ts';
import { warn, writeChunks } from './output.ts';

export async function saveSnapshot(file: string | undefined, flags: AnswerFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const { objects, now, stated } = await readCluster(cluster.client, flags.config);
  const configuration = stated && (parseDocuments(stated.text, stated.source)[0] as Record<string, unknown>);
  await writeChunks(
    snapshotLines(snapshotOf(objects, now, { configuration, featureGates: stated?.featureGates })),
    file,
  );
  const counted = (kind: string): string => count(objects.filter((object) => object.kind === kind).length, kind);
  if (file) warn(`Saved ${counted('ClusterQueue')} and ${counted('Workload')} to ${file}.`);
}
