// Only the fields that Sluice reads are listed. All others pass through, and nothing is defaulted.
import { z } from 'zod';
import { opaque } from '../schema/fields.ts';
import { looseMap, looseObject } from '../schema/loose.ts';
import { Quantity } from '../values/quantity.ts';
import { SelectorRequirement } from './selector.ts';
import { Toleration } from './taints.ts';

export const ResourceList = z.record(z.string(), Quantity);
export type ResourceList = z.infer<typeof ResourceList>;

const quantities = looseMap(Quantity).optional();
const strings = looseMap(z.string()).optional();

export const ResourceRequirements = looseObject({
  requests: quantities,
  limits: quantities,
  claims: z.array(looseObject({ name: z.string(), request: z.string().optional() })).optional(),
});
export type ResourceRequirements = z.infer<typeof ResourceRequirements>;

const ContainerPort = looseObject({
  containerPort: z.number().optional(),
  hostPort: z.number().optional(),
  hostIP: z.string().optional(),
  protocol: z.string().optional(),
});

export const Container = looseObject({
  name: z.string().optional(),
  image: z.string().optional(),
  restartPolicy: z.string().optional(),
  resources: ResourceRequirements.optional(),
  env: z.array(looseObject({ name: z.string(), value: z.string().optional() })).optional(),
  ports: z.array(ContainerPort).optional(),
});
export type Container = z.infer<typeof Container>;

const requirements = z.array(looseObject(SelectorRequirement.shape)).optional();

export const NodeSelectorTerm = looseObject({ matchExpressions: requirements, matchFields: requirements });
export type NodeSelectorTerm = z.infer<typeof NodeSelectorTerm>;

export const NodeSelector = looseObject({ nodeSelectorTerms: z.array(NodeSelectorTerm).optional() });

const NodeAffinity = looseObject({
  requiredDuringSchedulingIgnoredDuringExecution: NodeSelector.optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(looseObject({ weight: z.number(), preference: NodeSelectorTerm }))
    .optional(),
});

const selector = looseObject({ matchLabels: strings, matchExpressions: requirements }).optional();
const names = z.array(z.string()).optional();

const PodAffinityTerm = looseObject({
  topologyKey: z.string(),
  labelSelector: selector,
  matchLabelKeys: names,
  mismatchLabelKeys: names,
  namespaces: names,
  namespaceSelector: selector,
});
export type PodAffinityTerm = z.infer<typeof PodAffinityTerm>;

const PodAntiAffinity = looseObject({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(PodAffinityTerm).optional(),
});

const Volume = looseObject({
  name: z.string().optional(),
  persistentVolumeClaim: looseObject({ claimName: z.string().optional() }).optional(),
});

const PodResourceClaim = looseObject({
  name: z.string(),
  resourceClaimName: z.string().optional(),
  resourceClaimTemplateName: z.string().optional(),
});

export const PodSpec = looseObject({
  containers: z.array(Container).optional(),
  initContainers: z.array(Container).optional(),
  resources: ResourceRequirements.optional(),
  overhead: quantities,
  resourceClaims: z.array(PodResourceClaim).optional(),
  runtimeClassName: z.string().optional(),
  priorityClassName: z.string().optional(),
  priority: z.number().optional(),
  restartPolicy: z.string().optional(),
  nodeName: z.string().optional(),
  nodeSelector: strings,
  affinity: looseObject({
    nodeAffinity: NodeAffinity.optional(),
    podAntiAffinity: PodAntiAffinity.optional(),
  }).optional(),
  hostNetwork: z.boolean().optional(),
  volumes: z.array(Volume).optional(),
  tolerations: z.array(looseObject(Toleration.shape)).optional(),
  schedulingGates: z.array(looseObject({ name: z.string() })).optional(),
  terminationGracePeriodSeconds: z.number().optional(),
});
export type PodSpec = z.infer<typeof PodSpec>;

// The template is atomic. Otherwise managedFields would list each of its fields, and every write would merge that list.
export const PodTemplate = looseObject({
  metadata: looseObject({ labels: strings, annotations: strings }).optional(),
  spec: PodSpec.optional(),
}).meta(opaque({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true, 'x-kubernetes-map-type': 'atomic' }));
export type PodTemplate = z.infer<typeof PodTemplate>;

/** The fields of a Pod spec that list containers with resources. */
export const CONTAINER_LISTS = ['containers', 'initContainers'] as const;

/** The schema of a StatefulSet's `volumeClaimTemplates`. */
export const VolumeClaimTemplates = z
  .array(looseObject({ metadata: looseObject({ name: z.string().optional() }).optional() }))
  .optional();
