import { Keys, type PodTemplate } from '@sluice/api';
import { type Adapter } from '@sluice/core';
import { impliedOffset } from '@sluice/core/internal';
import { expect, test } from 'vitest';
import { queued, running, type Sample } from './sample.ts';

const statedOffset = (template: PodTemplate | undefined): string | undefined =>
  template?.metadata?.annotations?.[Keys.podIndexOffset];

export function testRanks(adapter: Adapter, sample: Sample): void {
  test('its Workload names the labels that number its Pods', () => {
    const expected = sample.podSets.map(({ podIndexLabel, subGroupIndexLabel, subGroupCount, storedOffset }) => [
      podIndexLabel,
      subGroupIndexLabel,
      subGroupCount,
      storedOffset,
    ]);
    for (const { spec } of queued(adapter, sample).workloads) {
      const found = spec.podSets.map(({ topologyRequest: request, template }) => [
        request?.podIndexLabel,
        request?.subGroupIndexLabel,
        request?.subGroupCount,
        statedOffset(template),
      ]);
      expect(found).toEqual(expected);
    }
  });

  test('the first Pod of each pod set has rank 0', () => {
    const stage = running(adapter, sample);
    for (const { metadata, spec } of stage.workloads) {
      const started = stage.units.find(({ workloadName }) => workloadName === metadata.name)?.podSets;
      const firstRanks = spec.podSets.flatMap((podSet, i) => {
        if (!podSet.topologyRequest?.podIndexLabel) return [];
        const stated =
          statedOffset(sample.placements?.(stage.latest(sample.job))[i]) ??
          statedOffset(started?.find(({ name }) => name === podSet.name)?.template);
        return (sample.podSets[i]?.firstIndex ?? 0) - Number(stated ?? impliedOffset(podSet.name, spec.podSets));
      });
      expect(firstRanks).toEqual(firstRanks.map(() => 0));
    }
  });
}
