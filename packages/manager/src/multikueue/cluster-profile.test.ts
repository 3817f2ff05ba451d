import { expect, test } from 'vitest';
import { sourceInProfile } from './cluster-profile.ts';

const provider = (name) => ({ name, execConfig: { command: `/plugins/${name}`, interactiveMode: 'Always' } });
const settings = { accessProviders: [provider('first'), provider('second')] };
const entry = (name, cluster = {}) => ({ name, cluster: { server: `https://${name}.example`, ...cluster } });
const sourceOf = (status, chosen = settings) => sourceInProfile(status && { status }, 'ClusterProfile east', chosen);

test.each([
  ["the Configuration's order decides", { accessProviders: [entry('second'), entry('first')] }, 'first'],
  ['the older field is read', { credentialProviders: [entry('second')] }, 'second'],
  [
    'the newer field wins',
    { credentialProviders: [entry('first', { server: 'https://old.example' })], accessProviders: [entry('first')] },
    'first',
  ],
])('%s', (_, status, name) => {
  const { clusters, users } = sourceOf(status).kubeconfig;
  expect(clusters[0].cluster.server).toBe(`https://${name}.example`);
  expect(users[0].user).toEqual({ exec: { command: `/plugins/${name}`, interactiveMode: 'Never' } });
});

test('a profile can neither weaken TLS, name a file nor add to the command', () => {
  const forPlugin = { name: 'client.authentication.k8s.io/exec', extension: { clusterName: 'east' } };
  const extensions = [{ name: 'clusterprofiles.multicluster.x-k8s.io/exec/additional-args', extension: ['-x'] }];
  const cluster = {
    'insecure-skip-tls-verify': true,
    'certificate-authority': '/ca.crt',
    extensions: [...extensions, forPlugin],
  };
  const { clusters } = sourceOf({ accessProviders: [entry('first', cluster)] }).kubeconfig;
  expect(clusters[0].cluster).toEqual({ server: 'https://first.example', extensions: [forPlugin] });
});

test.each([
  [undefined, 'BadClusterProfile', /does not exist/],
  [{}, 'BadClusterProfile', /lists no provider .*\(first, second\)/],
  [{ accessProviders: [entry('first', { server: 1 })] }, 'BadClusterProfile', /accessProviders\[0\].cluster.server/],
  [{ accessProviders: [entry('first', { server: 'http://east.example' })] }, 'BadRestConfig', /must be https/],
])('%j is refused as %s', (status, reason, message) => {
  expect(sourceOf(status)).toEqual({ reason, message: expect.stringMatching(message) });
});
