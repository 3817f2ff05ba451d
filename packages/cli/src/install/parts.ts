// A chart cannot run an adapter. So it is told what each one adds to the roles and webhooks, and adds those parts up.
import { KubeObject, defaultConfiguration, gates, gatesNeededBy, type GateName } from '@sluice/api';
import { sameJson, suspendAdapter, typeKey, type Adapter } from '@sluice/core';
import { rolesAndWebhooks, withRequired } from '@sluice/manager';

import { intermediateKinds } from '../integrations.ts';
import { PLACEHOLDERS } from './placeholders.ts';

/** A whole object, or more rules or webhooks for one. */
interface Part extends KubeObject {
  rules?: object[];
  webhooks?: object[];
}

export interface AdapterParts {
  kind: string;
  heldBy: Adapter['heldBy'];
  parts: Part[];
  /** Its webhooks, without and with `manageJobsWithoutQueueName`. */
  forQueuedJobs: Part[];
  forAllJobs: Part[];
}

export interface GateParts {
  /** The gates that must all be on, with their defaults. */
  needs: Record<string, boolean>;
  parts: Part[];
}

const SWITCHES = (Object.keys(gates) as GateName[]).filter((name) => gates[name].otherValue === 'works');

/** The webhooks of Pods name all enabled kinds that are suspended. This one marks the place. */
const MARKER = suspendAdapter({
  name: 'placeholder',
  kind: { apiVersion: 'placeholder', kind: 'Suspended', plural: 'placeholders', namespaced: true, schema: KubeObject },
  suspendPath: [],
  podSets: () => [],
  isActive: () => false,
  isReady: () => false,
});

function objectsWith(adapters: readonly Adapter[], on: readonly GateName[] = [], forAll = false): Part[] {
  const featureGates = Object.fromEntries(SWITCHES.map((name) => [name, on.includes(name)]));
  const configuration = defaultConfiguration({ ...PLACEHOLDERS, featureGates, manageJobsWithoutQueueName: forAll });
  return rolesAndWebhooks({ configuration, adapters, intermediateKinds });
}

function added(before: readonly Part[], after: readonly Part[]): Part[] {
  return after.flatMap((object) => {
    const { apiVersion, kind, metadata } = object;
    const old = before.find((other) => other.kind === kind && other.metadata.name === metadata.name);
    if (!old) return [object];
    const field = object.rules ? 'rules' : 'webhooks';
    const items = object[field]?.filter((item) => !old[field]?.some((known) => sameJson(known, item))) ?? [];
    return items.length > 0 ? [{ apiVersion, kind, metadata, [field]: items }] : [];
  });
}

/** What the manager needs with no adapter, and every gate off that can be. */
export const commonParts = (): Part[] => objectsWith([]);

export function gateParts(): GateParts[] {
  return SWITCHES.flatMap((name) => {
    const bases = gatesNeededBy(name);
    const parts = added(objectsWith([], bases), objectsWith([], [...bases, name]));
    const needs = Object.fromEntries([...bases, name].map((gate) => [gate, gates[gate].default]));
    return parts.length > 0 ? [{ needs, parts }] : [];
  });
}

/** The parts of an adapter, and then those of the adapters that it brings along. */
export function familyParts(adapter: Adapter): AdapterParts[] {
  return withRequired([adapter]).map((member) => {
    const alone = { ...member, requires: [] };
    const partsWith = (forAll: boolean): Part[] =>
      added(objectsWith([MARKER], [], forAll), objectsWith([MARKER, alone], [], forAll));
    const { roles = [], webhooks = [] } = Object.groupBy(partsWith(false), (part) =>
      part.webhooks ? 'webhooks' : 'roles',
    );
    return {
      kind: typeKey(member.kind),
      heldBy: member.heldBy,
      parts: roles,
      forQueuedJobs: webhooks,
      forAllJobs: partsWith(true).filter((part) => part.webhooks),
    };
  });
}
