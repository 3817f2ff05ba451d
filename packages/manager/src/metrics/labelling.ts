import { matchesSelector, type Configuration, type KubeObject, type LocalQueue } from '@sluice/api';
import type { Owner } from './catalog.ts';
import type { Labels } from './exposition.ts';

type CustomLabel = Configuration['metrics']['customLabels'][number];

const UNTRACKED = 'kueue.x-k8s.io/_UNTRACKED_VALUE_';

/** Which LocalQueues have series, and which labels the administrator has added. */
export class Labelling {
  readonly #configuration: Configuration;
  readonly #custom: Partial<Record<CustomLabel['sourceKind'], CustomLabel[]>>;

  constructor(configuration: Configuration) {
    const { metrics, featureGates } = configuration;
    this.#configuration = configuration;
    this.#custom = Object.groupBy(featureGates.CustomMetricLabels ? metrics.customLabels : [], (one) => one.sourceKind);
  }

  get splitsWorkloads(): boolean {
    return this.#custom.Workload !== undefined;
  }

  covers(queue: LocalQueue | undefined): boolean {
    const { metrics, featureGates } = this.#configuration;
    const { enable, localQueueSelector } = metrics.localQueueMetrics;
    if (!queue || !enable || !featureGates.LocalQueueMetrics) return false;
    return matchesSelector(localQueueSelector, queue.metadata.labels ?? {});
  }

  /** A Cohort that is only named has no object, and its labels are empty. */
  customLabelsOf(kind: Owner | 'Workload', object: KubeObject | undefined): Labels {
    const { labels, annotations } = object?.metadata ?? {};
    const valueOf = ({ name, sourceLabelKey = name, sourceAnnotationKey, trackedValues }: CustomLabel): string => {
      const [source = {}, key] = sourceAnnotationKey ? [annotations, sourceAnnotationKey] : [labels, sourceLabelKey];
      const value = (Object.hasOwn(source, key) && source[key]) || '';
      return !value || trackedValues.length === 0 || trackedValues.includes(value) ? value : UNTRACKED;
    };
    return Object.fromEntries(this.#custom[kind]?.map((label) => [`custom_${label.name}`, valueOf(label)]) ?? []);
  }
}
