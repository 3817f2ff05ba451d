import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import batchJob from '@sluice/adapter-batch-job';
import { parseConfiguration } from '@sluice/api';
import { connect } from '@sluice/kube';
import { createLog, runManager } from '@sluice/manager';

const options = { config: { type: 'string', default: 'sluice.yaml' }, kubeconfig: { type: 'string' } } as const;
const { config, kubeconfig } = parseArgs({ options }).values;
const configuration = parseConfiguration(readFileSync(config, 'utf8'), config);
const transport = await connect({ kubeconfig, ...configuration.clientConnection });
const stopping = new AbortController();
process.once('SIGTERM', () => stopping.abort());
await runManager({ configuration, adapters: [batchJob], transport, log: createLog(), signal: stopping.signal });
await transport.close();
