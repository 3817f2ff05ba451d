import { USER_ANNOTATION, groupOf, type KubeObject } from '@sluice/api';
import { decideUser, typeKey, withAnnotations, type Requester, type UserDecision } from '@sluice/core/internal';
import { Gatekeeper, HttpError, type AdmissionHandler } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

/** Makes a mutating webhook also write and keep the user of what it admits. */
export function userKeeper(runtime: Runtime): (handler: AdmissionHandler) => AdmissionHandler {
  const { apiReader, configuration, ancestry, adapters, clock } = runtime;
  const guardedKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  // One of its own, so that the callers of the other servers cannot use up its reviews.
  const gatekeeper = new Gatekeeper(runtime);

  async function mayImpersonate(requester: Requester, namespace: string | undefined, name: string): Promise<boolean> {
    const target = { group: 'sluice.dev', resource: 'users', namespace };
    // The answer for all users is remembered, so a portal needs no review for each of them.
    if (await gatekeeper.allows(requester, 'impersonate', target)) return true;
    return gatekeeper.allows(requester, 'impersonate', { ...target, name });
  }

  async function userBy(
    { user, stated, inherited }: UserDecision,
    requester: Requester,
    namespace: string | undefined,
  ): Promise<string | undefined> {
    for (const owner of inherited?.owners ?? []) {
      const resource = (await apiReader.typeOf(owner))?.plural;
      const target = resource && { group: groupOf(owner.apiVersion), resource, subresource: 'status', namespace };
      if (target && (await gatekeeper.allows(requester, 'update', target))) return inherited?.user;
    }
    return stated !== undefined && stated !== user && (await mayImpersonate(requester, namespace, stated))
      ? stated
      : user;
  }

  return (handler) => async (request) => {
    const answer = await handler(request);
    const object = (answer?.object as KubeObject | undefined) ?? request.object;
    if (answer?.refusal || !object) return answer;
    const requester = { username: '', ...request.userInfo };
    const decision = await apiReader.decide((cluster) => {
      const context = { cluster, configuration, ancestry, guardedKinds, now: clock.now() };
      return decideUser(object, request.oldObject ?? undefined, requester, context);
    });
    try {
      const next = withAnnotations(object, { [USER_ANNOTATION]: await userBy(decision, requester, request.namespace) });
      return next === object ? answer : { ...answer, object: next };
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      // Some of the webhooks fail open, so an error could let the stated user through.
      const message = `metadata.annotations[${USER_ANNOTATION}]: the right to it could not be checked, so try again. ${error.message}`;
      return { refusal: { code: 403, message } };
    }
  };
}
