import { PodAnnotations } from '@sluice/sandbox';

import type { Chapter } from '../stage.ts';

export const borrowing: Chapter = {
  title: 'Idle quota is lent',
  play: async (stage) => {
    stage.say('The speech team has 8 GPUs too, and uses none. The two queues join one cohort, so when vision');
    stage.say('submits a sweep beyond its own quota, it borrows what speech leaves idle.');
    await stage.setQueue('speech', { gpus: 8, cohort: 'research' });
    await stage.setQueue('vision', { gpus: 8, cohort: 'research' });
    await stage.submit('sweep', { queue: 'vision', gpus: 8, annotations: { [PodAnnotations.slowStop]: 'true' } });
    await stage.show({ sweep: 'admitted' });
  },
};
