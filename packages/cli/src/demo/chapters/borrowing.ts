import { PodAnnotations } from '@sluice/sandbox';

import type { Chapter } from '../demo.ts';

export const borrowing: Chapter = {
  title: 'Idle quota is lent',
  play: async (demo) => {
    demo.say('The speech team has 8 GPUs too, and uses none. The two queues join one cohort, so when vision');
    demo.say('submits a sweep beyond its own quota, it borrows what speech leaves idle.');
    await demo.setQueue('speech', { gpus: 8, cohort: 'research' });
    await demo.setQueue('vision', { gpus: 8, cohort: 'research' });
    await demo.submit('sweep', { queue: 'vision', gpus: 8, annotations: { [PodAnnotations.slowStop]: 'true' } });
    await demo.show({ sweep: 'admitted' });
  },
};
