// `kubectl get --raw /api` on Sluice's connection. It is a process of its own, since plugins, proxies and the trust store
// depend on the environment.
import { parseArgs } from 'node:util';

import { connect } from '@sluice/kube';

const { values } = parseArgs({ strict: false, options: { 'as-group': { type: 'string', multiple: true } } });
const overrides = { ...values, asGroup: values['as-group'] };
const connection = await connect({ overrides });
try {
  console.log(JSON.stringify(await connection.request({ method: 'GET', path: '/api' })));
} finally {
  await connection.close();
}
