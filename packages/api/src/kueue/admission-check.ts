import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { dnsLabel, kindName, objectName, optionalObject, rules, text } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

export const controllerName = text(253)
  .min(1)
  .meta(rules({ 'controllerName is immutable': 'self == oldSelf' }));

export const controllerParameters = optionalObject({
  apiGroup: objectName.min(1).describe('Its API group.'),
  kind: kindName.describe('Its kind.'),
  name: dnsLabel.min(1).describe('Its name.'),
}).describe('An object that holds settings for the controller.');

const AdmissionCheckSpec = z.object({
  controllerName: controllerName.describe(
    'The controller that answers this check, such as kueue.x-k8s.io/multikueue. It cannot be changed.',
  ),
  parameters: controllerParameters,
});

export const AdmissionCheck = customKind(API_VERSION, 'AdmissionCheck', {
  spec: AdmissionCheckSpec.default({ controllerName: '' }).describe('Who answers the check.'),
  status: optionalObject({
    conditions: conditionList.describe('A ClusterQueue that uses this check admits nothing until Active is True.'),
  }).describe('What the controller reports.'),
}).describe('An AdmissionCheck lets another controller approve each Workload between getting quota and starting.');
export type AdmissionCheck = z.infer<typeof AdmissionCheck>;
