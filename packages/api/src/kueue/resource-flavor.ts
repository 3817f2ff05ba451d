import type { z } from 'zod';
import { taintList, tolerationList } from '../kubernetes/taints.ts';
import { objectName, objectWithRules, stringMap } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

export const ResourceFlavorSpec = objectWithRules(
  {
    nodeLabels: stringMap
      .meta({ maxProperties: 8, 'x-kubernetes-map-type': 'atomic' })
      .optional()
      .describe(
        'The labels of the nodes of this flavor. Pods that rule them out do not get the flavor, and Pods that get it have them added to their node selector.',
      ),
    nodeTaints: taintList
      .optional()
      .describe('The taints of those nodes. Only Pods that tolerate the NoSchedule and NoExecute ones get the flavor.'),
    tolerations: tolerationList.optional().describe('Tolerations that are added to the Pods that get this flavor.'),
    topologyName: objectName
      .optional()
      .describe('The Topology by which Pods are placed on the nodes. It needs nodeLabels, and once set it stays.'),
  },
  {
    'topologyName needs at least one of nodeLabels':
      '!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)',
    'topologyName is immutable once it is set':
      '!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)',
  },
);
export type ResourceFlavorSpec = z.infer<typeof ResourceFlavorSpec>;

export const ResourceFlavor = customKind(API_VERSION, 'ResourceFlavor', {
  spec: ResourceFlavorSpec.prefault({}).describe(
    'Which nodes the flavor stands for. An empty spec stands for any node.',
  ),
}).describe('A ResourceFlavor is a kind of node that has its own quota, such as one GPU model or spot capacity.');
export type ResourceFlavor = z.infer<typeof ResourceFlavor>;
