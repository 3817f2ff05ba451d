import { Keys } from '@sluice/api';
import { testContract } from '../src/index.ts';
import { job, toy } from './toy.ts';

const podSets = [{ name: 'main', count: 2 }];

testContract(toy, [
  { name: 'rigid', job: job(), podSets },
  { name: 'elastic', job: job({ annotations: { [Keys.elasticJob]: 'true' } }), podSets },
]);
