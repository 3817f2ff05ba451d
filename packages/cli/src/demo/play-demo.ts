import { styleText } from 'node:util';
import { gpuNodes } from '../sandbox/nodes.ts';
import { withSandbox } from '../sandbox/with-sandbox.ts';
import { chapters } from './chapters.ts';
import { Demo } from './demo.ts';

const introduction = `Sluice decides when jobs may start on Kubernetes. This demo runs it on a real control plane with
simulated GPU nodes, all on 127.0.0.1. Every table is read from the API server.
`;

function whatToTryNext(): string {
  const sluice = process.env.npm_package_name === 'sluice' ? 'npm run -s sluice --' : 'sluice';
  return `That is all, and the cluster has been removed. What to try next:

  ${sluice} sandbox   # such a cluster to keep, for kubectl and the manifests in examples/
  ${sluice} --help    # the other commands`;
}

export async function playDemo(): Promise<void> {
  console.log(introduction);
  console.error('Starting the control plane and Sluice ...\n');
  const status = await withSandbox({ nodes: gpuNodes(4) }, async ({ sandbox, signal }) => {
    const demo = new Demo(sandbox.client, signal);
    for (const [index, [title, play]] of Object.entries(chapters).entries()) {
      console.log(`${styleText('bold', `${index + 1}. ${title}`)}\n`);
      await play(demo);
    }
  });
  if (status === 0) console.log(whatToTryNext());
  process.exitCode = status;
}
