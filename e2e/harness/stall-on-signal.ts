// Loaded into a manager with `--import`. After a SIGHUP each cycle of its scheduler throws.
import { Scheduler } from '@sluice/core/internal';

process.on('SIGHUP', () => {
  Scheduler.prototype.cycle = () => {
    throw new Error('the test broke it');
  };
});
