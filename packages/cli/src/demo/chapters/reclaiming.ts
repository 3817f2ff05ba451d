import type { Chapter } from '../stage.ts';

export const reclaiming: Chapter = {
  title: 'The owner takes its quota back',
  play: async (stage) => {
    stage.say('Now speech needs its GPUs. Sluice stops the sweep, whose Pods take a while to end.');
    await stage.submit('transcribe', { queue: 'speech', gpus: 8 });
    await stage.show({ transcribe: 'waiting', sweep: 'stopping' });

    stage.say('Only once those Pods have gone does transcribe start, so no GPU is ever given out twice.');
    await stage.letStop('sweep');
    await stage.show({ transcribe: 'admitted', sweep: 'waiting' });

    stage.say('The sweep has stayed in its queue. When speech is done, it starts again by itself.');
    await stage.finish('transcribe');
    await stage.show({ transcribe: 'finished', sweep: 'admitted' });
  },
};
