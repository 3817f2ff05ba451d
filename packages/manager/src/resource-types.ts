// The built-in kinds that the manager uses to run itself. Those that it schedules by are in `kinds`.
import type { ResourceType } from '@sluice/api';

function typeOf(apiVersion: string, kind: string, { namespaced = false } = {}): ResourceType {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export const CONFIG_MAP = typeOf('v1', 'ConfigMap', { namespaced: true });
export const SECRET = typeOf('v1', 'Secret', { namespaced: true });
export const SERVICE = typeOf('v1', 'Service', { namespaced: true });
export const API_SERVICE = typeOf('apiregistration.k8s.io/v1', 'APIService');
export const CLUSTER_ROLE = typeOf('rbac.authorization.k8s.io/v1', 'ClusterRole');
export const SELF_SUBJECT_REVIEW = typeOf('authentication.k8s.io/v1', 'SelfSubjectReview');
export const MUTATING = typeOf('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration');
export const VALIDATING = typeOf('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration');
