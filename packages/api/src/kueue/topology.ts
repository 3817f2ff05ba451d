import { z } from 'zod';
import { atomicList, qualifiedName, rules } from '../schema/fields.ts';
import { API_VERSION, customKind } from './header.ts';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

const endsAtHost = (levels: string): string => `${levels}[size(${levels}) - 1].nodeLabel == '${HOSTNAME_LABEL}'`;

const Level = z.object({
  nodeLabel: qualifiedName.min(1).max(316).describe('The node label whose values name the domains of this level.'),
});

const TopologySpec = z.object({
  levels: atomicList(Level)
    .min(1)
    .max(16)
    .meta(
      rules({
        'levels must be unique': 'self.all(a, self.exists_one(b, a == b))',
        [`${HOSTNAME_LABEL} can only be the lowest level`]: `${endsAtHost('self')} || self.all(l, l.nodeLabel != '${HOSTNAME_LABEL}')`,
        [`levels are immutable unless ${HOSTNAME_LABEL} is the lowest level before and after`]: `self == oldSelf || (${endsAtHost('self')} && ${endsAtHost('oldSelf')})`,
      }),
    )
    .describe('The levels from the widest to the narrowest, such as block, rack and host.'),
});

export const Topology = customKind(API_VERSION, 'Topology', {
  spec: TopologySpec.default({ levels: [] }).describe('How the nodes are grouped.'),
}).describe('A Topology says how nodes are grouped, so that the Pods of a job can be placed close together.');
export type Topology = z.infer<typeof Topology>;
