// Labels and annotations that are meant for Sluice, but that it would not read.
import {
  DependencyKeys,
  EXTENSION_ANNOTATION,
  Keys,
  USER_ANNOTATION,
  formatPath,
  misspeltFrom,
  type KubeObject,
} from '@sluice/api';
import { mappingsIn, type Finding } from './finding.ts';

const KNOWN = new Set<string>([
  ...Object.values(Keys),
  ...Object.values(DependencyKeys),
  USER_ANNOTATION,
  EXTENSION_ANNOTATION,
  'sluice.dev/runtime',
  'sluice.dev/arrival',
]);
const LABELS = new Set<string>([Keys.queueName, Keys.priorityClass, Keys.maxExecTimeSeconds]);
const OF_PODS = new Set<string>([
  Keys.podSetRequiredTopology,
  Keys.podSetPreferredTopology,
  Keys.podSetUnconstrainedTopology,
  Keys.podSetSliceRequiredTopology,
  Keys.podSetSliceRequiredTopologyConstraints,
  Keys.podSetSliceSize,
  Keys.podSetGroupName,
  Keys.podSetTopologySpreading,
]);
const ANNOTATIONS = new Set([
  ...OF_PODS,
  USER_ANNOTATION,
  DependencyKeys.after,
  DependencyKeys.afterAny,
  Keys.admissionGatedBy,
  Keys.jobMinParallelism,
  Keys.elasticJob,
]);
const MAY_BE_OURS = /k[ue]{2,}|queue|sluice/i;
const PREFIX = 'kueue.x-k8s.io/';

/** `isQueued` says that the object gets Workloads itself, and not through its Pods or other children. */
export function* keyFindings(object: KubeObject, isQueued: boolean): Generator<Finding, void, void> {
  const { labels = {} } = object.metadata;
  for (const [at, entries] of mappingsIn(object, ['labels', 'annotations'])) {
    const [isLabel, isOwn] = [at.at(-1) === 'labels', at.length === 2];
    for (const key of Object.keys(entries).filter((each) => MAY_BE_OURS.test(each))) {
      const found = (level: Finding['level'], message: string): Finding => ({
        level,
        path: formatPath([...at, key]),
        message,
      });
      if (!KNOWN.has(key)) {
        const [prefix, name = ''] = key.split('/');
        const moved = /kueue/i.test(prefix!) && KNOWN.has(PREFIX + name) ? PREFIX + name : undefined;
        const meant = misspeltFrom(key, KNOWN) ?? moved;
        if (meant) yield found('error', `Sluice reads no such key. Did you mean ${meant}?`);
        else if (key.startsWith(PREFIX)) yield found('warning', 'Sluice reads no such key');
      } else if (LABELS.has(key) && labels[key] === undefined) {
        if (!isLabel) yield found('error', 'has no effect as an annotation. Make it a label');
        else if (isQueued) yield found('warning', `counts for the ${object.kind} only in its own metadata.labels`);
      } else if (ANNOTATIONS.has(key) && isLabel) {
        yield found('error', 'has no effect as a label. Make it an annotation');
      } else if (OF_PODS.has(key) && isOwn && object.kind !== 'Pod') {
        yield found('warning', 'counts only among the annotations of a Pod template');
      }
    }
  }
}
