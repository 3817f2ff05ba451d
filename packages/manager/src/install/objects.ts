import type { KubeObject } from '@sluice/api';
import { withRequired } from '../controller.ts';
import { webhookConfigurations } from '../webhooks/configurations.ts';
import { namesOf } from '../names.ts';
import { clusterRules, leaseRules, namespaceRules, type Installation, type Rule } from './rights.ts';
import { userRoles } from './user-roles.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** The roles, bindings and webhook configurations of a manager in a cluster. They all follow from its adapters. */
export function rolesAndWebhooks(installation: Installation): KubeObject[] {
  const { configuration } = installation;
  const { namespace, leaderElection, internalCertManagement } = configuration;
  const { prefix, serviceAccount } = namesOf(configuration);
  const adapters = withRequired(installation.adapters);

  function grant(name: string, scope: string | undefined, rules: readonly Rule[]): KubeObject[] {
    const kind = scope ? 'Role' : 'ClusterRole';
    const metadata = { name: `${prefix}-${name}`, namespace: scope };
    const distinct = new Map(rules.map((rule) => [JSON.stringify(rule), rule]));
    const role = { apiVersion: `${RBAC}/v1`, kind, metadata, rules: [...distinct.values()] };
    const binding = {
      apiVersion: role.apiVersion,
      kind: `${kind}Binding`,
      metadata: { ...metadata, name: `${metadata.name}binding` },
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', namespace, name: serviceAccount }],
    };
    return [role, binding];
  }

  return [
    ...grant('manager-role', undefined, clusterRules(installation)),
    ...grant('manager-secrets-role', namespace, namespaceRules(installation)),
    ...grant('leader-election-role', leaderElection.resourceNamespace, leaseRules(installation)),
    ...userRoles(adapters, configuration),
    ...webhookConfigurations({
      configuration,
      adapters,
      username: `system:serviceaccount:${namespace}:${serviceAccount}`,
      clientConfig: (path) => ({ service: { namespace, name: internalCertManagement.webhookServiceName, path } }),
    }),
  ];
}
