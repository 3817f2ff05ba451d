// Builders for Dynamic Resource Allocation.
import { podSet, workload } from './objects.ts';

const resource = (kind, name, spec) => ({ apiVersion: 'resource.k8s.io/v1', kind, metadata: { name }, spec });

export const deviceClass = (name, spec = {}) => resource('DeviceClass', name, spec);

export const exactly = (deviceClassName, count, expression, rest) => ({
  exactly: { deviceClassName, count, ...(expression && { selectors: [{ cel: { expression } }] }), ...rest },
});

export const claimTemplate = (name, ...requests) =>
  resource('ResourceClaimTemplate', name, {
    spec: { devices: { requests: requests.map((r, i) => ({ name: `r${i}`, ...r })) } },
  });

/** A Pod spec fragment that claims devices through the templates. */
export const claiming = (...templates) => ({
  resourceClaims: templates.map((name) => ({ name, resourceClaimTemplateName: name })),
});

/** A Workload for the queue 'main' whose Pods ask for nothing but the templates' devices. */
export const deviceWorkload = (name, pods, ...templates) =>
  workload(name, 'main', [podSet('main', pods, {}, { template: claiming(...templates) })]);

/** A ResourceSlice of the scenario's own driver, with one device per model name. */
export const slice = (t, name, models, pool) =>
  resource('ResourceSlice', t.name(name), {
    driver: `${t.namespace}.example.com`,
    allNodes: true,
    pool: { name: 'pool', generation: 1, resourceSliceCount: 1, ...pool },
    devices: models.map((model, i) => ({ name: `${name}-${i}`, attributes: { model: { string: model } } })),
  });

/** A CEL expression for the devices of that model in the scenario's own slices. */
export const isModel = (t, model) =>
  `device.driver == "${t.namespace}.example.com" && device.attributes["${t.namespace}.example.com"].model == "${model}"`;

/** What the object's Workload is charged for its first PodSet, once admitted. */
export const chargeOf = async (t, object) =>
  (await t.admitted(object)).status.admission.podSetAssignments[0].resourceUsage;
