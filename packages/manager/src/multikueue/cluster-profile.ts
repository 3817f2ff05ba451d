// The gate MultiKueueClusterProfile. The profile says where a worker is. Only the Configuration says which program runs.
import { describeFieldError, fieldErrorsOf, type Configuration } from '@sluice/api';
import { z } from 'zod';
import { SERVER_RULE, isAllowedServer, kubeconfigOf, type Source } from './kubeconfig.ts';

/** The one extension that is handed to the plugin. Others would let a profile add to its arguments or environment. */
const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';

const Cluster = z.object({
  server: z.string().optional(),
  'certificate-authority-data': z.string().optional(),
  'proxy-url': z.string().optional(),
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown().optional() })).default([]),
});
const Providers = z.array(z.object({ name: z.string(), cluster: Cluster.prefault({}) })).default([]);
const ClusterProfile = z.object({
  status: z.object({ accessProviders: Providers, credentialProviders: Providers }).prefault({}),
});

const bad = (message: string): Source => ({ reason: 'BadClusterProfile', message });

/** A kubeconfig for the first of the configured providers that the profile lists. */
export function sourceInProfile(
  profile: object | undefined,
  where: string,
  settings: Configuration['multiKueue']['clusterProfile'],
): Source {
  if (!profile) return bad(`${where} does not exist`);
  const { data, error } = ClusterProfile.safeParse(profile);
  if (error) return bad(`${where} cannot be read: ${fieldErrorsOf(error).map(describeFieldError).join('; ')}`);

  const listed = [...data.status.credentialProviders, ...data.status.accessProviders];
  const clusters = new Map(listed.map(({ name, cluster }) => [name, cluster]));
  const configured = [...(settings?.accessProviders ?? []), ...(settings?.credentialsProviders ?? [])];
  const provider = configured.find(({ name }) => clusters.has(name));
  const cluster = provider && clusters.get(provider.name);
  if (!provider || !cluster) {
    const names = configured.map(({ name }) => name).join(', ') || 'there are none';
    return bad(`${where} lists no provider of multiKueue.clusterProfile.accessProviders (${names})`);
  }
  if (!isAllowedServer(cluster.server))
    return { reason: 'BadRestConfig', message: `The server in ${where} ${SERVER_RULE}` };

  const extensions = cluster.extensions.filter(({ name }) => name === PLUGIN_EXTENSION);
  const exec = { ...provider.execConfig, interactiveMode: 'Never' };
  return { kubeconfig: kubeconfigOf({ ...cluster, extensions }, { exec }) };
}
