import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { atomicList, objectWithRules, optionalObject, rules, text } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

const ClusterSource = objectWithRules(
  {
    kubeConfig: optionalObject({
      location: text(256)
        .min(1)
        .describe('The name of a Secret beside the manager, with the key "kubeconfig", or the path of a file.'),
      locationType: z.enum(['Secret', 'Path']).default('Secret').describe('Which of the two the location is.'),
    }).describe('A kubeconfig for the cluster.'),
    clusterProfileRef: optionalObject({
      name: text(256).min(1).describe('Its name, in the namespace of the manager.'),
    }).describe('A ClusterProfile that describes the cluster.'),
  },
  {
    'exactly one of kubeConfig and clusterProfileRef must be set':
      'has(self.kubeConfig) != has(self.clusterProfileRef)',
  },
);

export const MultiKueueCluster = customKind(API_VERSION, 'MultiKueueCluster', {
  spec: z
    .object({ clusterSource: ClusterSource.describe('Where the address and the credentials come from.') })
    .default({ clusterSource: {} })
    .describe('How to reach the cluster.'),
  status: optionalObject({
    conditions: conditionList.describe('Active says whether the cluster is connected, and if not, why.'),
  }).describe('The state of the connection.'),
}).describe('A MultiKueueCluster is a worker cluster to which jobs can be sent.');
export type MultiKueueCluster = z.infer<typeof MultiKueueCluster>;

const MultiKueueConfigSpec = z.object({
  clusters: atomicList(text(256))
    .min(1)
    .max(20)
    .meta(rules({ 'clusters must be unique': 'self.all(a, self.exists_one(b, a == b))' }))
    .describe('The names of the MultiKueueClusters, in order of preference.'),
  quotaManagement: z
    .enum(['Manual', 'Automated'])
    .optional()
    .describe('Automated derives the quota of the ClusterQueue from the workers. Manual, or unset, leaves it to you.'),
});

export const MultiKueueConfig = customKind(API_VERSION, 'MultiKueueConfig', {
  spec: MultiKueueConfigSpec.default({ clusters: [] }).describe('The workers to choose from.'),
}).describe('A MultiKueueConfig lists the worker clusters of a MultiKueue AdmissionCheck.');
export type MultiKueueConfig = z.infer<typeof MultiKueueConfig>;
