// The kinds that the manager uses to run itself. Those that it schedules by are in `kinds`.
import { resourceType } from '@sluice/kube';

export const CONFIG_MAP = resourceType('v1', 'ConfigMap', { namespaced: true });
export const SECRET = resourceType('v1', 'Secret', { namespaced: true });
export const SERVICE = resourceType('v1', 'Service', { namespaced: true });
export const CLUSTER_PROFILE = resourceType('multicluster.x-k8s.io/v1alpha1', 'ClusterProfile', { namespaced: true });
export const API_SERVICE = resourceType('apiregistration.k8s.io/v1', 'APIService');
export const CLUSTER_ROLE = resourceType('rbac.authorization.k8s.io/v1', 'ClusterRole');
export const CLUSTER_ROLE_BINDING = resourceType('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding');
export const SELF_SUBJECT_REVIEW = resourceType('authentication.k8s.io/v1', 'SelfSubjectReview');
export const MUTATING = resourceType('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration');
export const VALIDATING = resourceType('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration');
