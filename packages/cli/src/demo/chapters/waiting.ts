import type { Chapter } from '../demo.ts';

export const waiting: Chapter = {
  title: 'Jobs wait for quota',
  play: async (demo) => {
    demo.say('The vision team has a quota of 8 GPUs. It submits three Jobs that need 4 GPUs each.');
    await demo.setQueue('vision', { gpus: 8 });
    for (const hours of [1, 2, 3]) await demo.submit(`train-${hours}`, { queue: 'vision', gpus: 4, hours });
    await demo.show({ 'train-1': 'admitted', 'train-2': 'admitted', 'train-3': 'waiting' });

    demo.say('Ask why train-3 waits. Sluice checks each way out by running its scheduler on that change.');
    await demo.explain('train-3');

    demo.say('A waiting Job has no Pods. When train-1 finishes, its quota goes to the next Job in line.');
    await demo.finish('train-1');
    await demo.show({ 'train-1': 'finished', 'train-3': 'admitted' });
  },
};
