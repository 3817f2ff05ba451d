import { HOSTNAME_LABEL, Keys, kinds, type Pod } from '@sluice/api';

import { BLOCK, RACK } from '../../sandbox/nodes.ts';
import type { Chapter, Demo } from '../demo.ts';

export const oneRack: Chapter = {
  title: 'A gang lands in one rack',
  play: async (demo) => {
    for (const name of ['train-2', 'train-3', 'sweep']) await demo.finish(name);
    demo.say('The cluster is idle again. The llm team has a flavor that knows the racks. A notebook takes one node.');
    await demo.setQueue('llm', { gpus: 16, levels: [BLOCK, RACK, HOSTNAME_LABEL] });
    await demo.submit('notebook', { queue: 'llm', gpus: 4 });
    await demo.show({ notebook: 'admitted' });

    demo.say('Now pretrain asks for two nodes in one rack, so it passes over the free node beside the notebook.');
    await demo.submit('pretrain', { queue: 'llm', gpus: 8, annotations: { [Keys.podSetRequiredTopology]: RACK } });
    await demo.show({ notebook: 'admitted', pretrain: 'admitted' });
    demo.say(`${await drawRacks(demo)}\n`);
  },
};

/** One line for each rack, with the Job that runs on each of its nodes. */
async function drawRacks({ client }: Demo): Promise<string> {
  const nodes = await client.list(kinds.Node);
  const pods = await client.list<Pod>(kinds.Pod, { fieldSelector: 'status.phase=Running' });
  const jobOn = (node: string): string =>
    pods.find(({ spec }) => spec.nodeName === node)?.metadata.labels?.['job-name'] ?? 'free';
  const racks = Map.groupBy(nodes, ({ metadata }) => metadata.labels?.[RACK]);
  return Array.from(racks, ([rack, members]) => {
    const cells = members.map(({ metadata: { name } }) => `[ ${name}: ${jobOn(name).padEnd(8)} ]`);
    return `  ${rack}  ${cells.join(' ')}`;
  }).join('\n');
}
