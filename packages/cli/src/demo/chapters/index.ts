import type { Chapter } from '../stage.ts';
import { borrowing } from './borrowing.ts';
import { oneRack } from './one-rack.ts';
import { reclaiming } from './reclaiming.ts';
import { waiting } from './waiting.ts';

/** The story in its order. Each chapter goes on from the cluster that the one before has left. */
export const chapters: readonly Chapter[] = [waiting, borrowing, reclaiming, oneRack];
