import { HOSTNAME_LABEL, Keys, kinds, type Pod } from '@sluice/api';
import { PodAnnotations } from '@sluice/sandbox';
import { BLOCK, RACK } from '../sandbox/nodes.ts';
import type { Demo } from './demo.ts';

/** By title. Each chapter continues with the cluster that the one before has left. */
export const chapters: Record<string, (demo: Demo) => Promise<void>> = {
  async 'Jobs wait for quota'(demo) {
    console.log('The vision team has a quota of 8 GPUs. It submits three Jobs that need 4 GPUs each.');
    await demo.setQueue('vision', { gpus: 8 });
    for (const hours of [1, 2, 3]) await demo.submit(`train-${hours}`, { queue: 'vision', gpus: 4, hours });
    await demo.show({ 'train-1': 'admitted', 'train-2': 'admitted', 'train-3': 'waiting' });

    console.log('Ask why train-3 waits. Sluice checks each way out by running its scheduler on that change.');
    await demo.explain('train-3');

    console.log('A waiting Job has no Pods. When train-1 finishes, its quota goes to the next Job in the queue.');
    await demo.finish('train-1');
    await demo.show({ 'train-1': 'finished', 'train-3': 'admitted' });
  },

  async 'Idle quota is lent'(demo) {
    console.log('The speech team has 8 GPUs too, and uses none. The two queues join one cohort, so when vision');
    console.log('submits a sweep beyond its own quota, it borrows what speech leaves idle.');
    await demo.setQueue('speech', { gpus: 8, cohort: 'research' });
    await demo.setQueue('vision', { gpus: 8, cohort: 'research' });
    await demo.submit('sweep', { queue: 'vision', gpus: 8, annotations: { [PodAnnotations.slowStop]: 'true' } });
    await demo.show({ sweep: 'admitted' });
  },

  async 'The owner takes its quota back'(demo) {
    console.log('Now speech needs its GPUs. Sluice stops the sweep, whose Pods take a while to end.');
    await demo.submit('transcribe', { queue: 'speech', gpus: 8 });
    await demo.show({ transcribe: 'waiting', sweep: 'stopping' });

    console.log('Only once those Pods have gone does transcribe start, so no GPU is ever given out twice.');
    await demo.letStop('sweep');
    await demo.show({ transcribe: 'admitted', sweep: 'waiting' });

    console.log('The sweep has stayed in its queue. When speech is done, it starts again by itself.');
    await demo.finish('transcribe');
    await demo.show({ transcribe: 'finished', sweep: 'admitted' });
  },

  async 'A gang lands in one rack'(demo) {
    for (const name of ['train-2', 'train-3', 'sweep']) await demo.finish(name);
    console.log(
      'The cluster is idle again. The llm team has a flavor that knows the racks. A notebook takes one node.',
    );
    await demo.setQueue('llm', { gpus: 16, levels: [BLOCK, RACK, HOSTNAME_LABEL] });
    await demo.submit('notebook', { queue: 'llm', gpus: 4 });
    await demo.show({ notebook: 'admitted' });

    console.log('Now pretrain asks for two nodes in one rack, so it passes over the free node beside the notebook.');
    await demo.submit('pretrain', { queue: 'llm', gpus: 8, annotations: { [Keys.podSetRequiredTopology]: RACK } });
    await demo.show({ notebook: 'admitted', pretrain: 'admitted' });
    console.log(`${await drawRacks(demo)}\n`);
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
