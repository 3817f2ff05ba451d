import type { Chapter } from '../demo.ts';

export const reclaiming: Chapter = {
  title: 'The owner takes its quota back',
  play: async (demo) => {
    demo.say('Now speech needs its GPUs. Sluice stops the sweep, whose Pods take a while to end.');
    await demo.submit('transcribe', { queue: 'speech', gpus: 8 });
    await demo.show({ transcribe: 'waiting', sweep: 'stopping' });

    demo.say('Only once those Pods have gone does transcribe start, so no GPU is ever given out twice.');
    await demo.letStop('sweep');
    await demo.show({ transcribe: 'admitted', sweep: 'waiting' });

    demo.say('The sweep has stayed in its queue. When speech is done, it starts again by itself.');
    await demo.finish('transcribe');
    await demo.show({ transcribe: 'finished', sweep: 'admitted' });
  },
};
