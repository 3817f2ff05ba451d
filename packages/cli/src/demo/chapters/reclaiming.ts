import type { Chapter } from '../stage.ts';

export const reclaiming: Chapter = {
  title: 'The owner takes its quota back',
  play: async (stage) => {
    stage.say('Now speech needs its GPUs. Sluice stops the sweep, and admits transcribe once those Pods are gone.');
    await stage.submit('transcribe', { queue: 'speech', gpus: 8 });
    await stage.show({ transcribe: 'admitted', sweep: 'waiting' });

    stage.say('The sweep has stayed in its queue. When speech is done, it starts again by itself.');
    await stage.finish('transcribe');
    await stage.show({ transcribe: 'finished', sweep: 'admitted' });
  },
};
