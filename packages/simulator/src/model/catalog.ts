import type { KubeObject } from '@sluice/api';
import { MemoryLookup, type Reference } from '@sluice/core/internal';
import { namespaceNamed } from './state.ts';

/** Objects for webhooks and adapters to look up. Every namespace is taken to exist. */
export class Catalog extends MemoryLookup {
  override confirm(reference: Reference, namespace?: string): KubeObject | undefined {
    const found = super.confirm(reference, namespace);
    return found ?? (reference.kind === 'Namespace' ? namespaceNamed(reference.name) : undefined);
  }
}
