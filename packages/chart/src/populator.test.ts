import { matchesSelector, parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { render } from './helm.ts';

const ownOf = (objects) => objects.filter(({ metadata }) => metadata.name === 'kueue-populator');
const configOf = (objects) => parseDocuments(ownOf(objects).find(({ data }) => data).data['populator.yaml'], '')[0];

test('the populator is off until it is asked for, and no Service of the manager selects its Pod', () => {
  expect(ownOf(render())).toEqual([]);
  const objects = render({ populator: { enabled: true } });
  const { labels } = ownOf(objects).find(({ kind }) => kind === 'Deployment').spec.template.metadata;
  expect(
    objects.filter(({ kind, spec }) => kind === 'Service' && matchesSelector({ matchLabels: spec.selector }, labels)),
  ).toEqual([]);
  expect(configOf(objects).managedJobsNamespaceSelector.matchExpressions[0].values).toEqual([
    'kube-system',
    'kueue-system',
  ]);
});

test("it takes the manager's namespace selector", () => {
  const managedJobsNamespaceSelector = { matchLabels: { queued: 'true' } };
  const objects = render({
    populator: { enabled: true, config: { localQueueName: 'main' } },
    managerConfig: { settings: { managedJobsNamespaceSelector } },
  });
  expect(configOf(objects)).toEqual({ localQueueName: 'main', managedJobsNamespaceSelector });
});
