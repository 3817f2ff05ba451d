import jsonPatch from 'fast-json-patch';

import type { KubeObject } from '../client/objects.ts';

/** The `request` of an AdmissionReview. */
export interface AdmissionRequest {
  uid: string;
  kind: { group: string; version: string; kind: string };
  resource: { group: string; version: string; resource: string };
  subResource?: string;
  operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  namespace?: string;
  /** Empty, as is the object's name, when the server has yet to generate it. */
  name?: string;
  userInfo: { username?: string; groups?: string[] };
  /** Null in a DELETE. A handler must leave it as it is, and return a changed copy. */
  object: KubeObject | null;
  oldObject: KubeObject | null;
  dryRun?: boolean;
  options?: { fieldManager?: string } | null;
}

export interface AdmissionAnswer {
  /** The object as it should be stored. It is unchanged if this is left out. */
  object?: object;
  /** 422 says that the object is invalid, and 403 that the change is forbidden. */
  refusal?: { code: 403 | 422; message: string };
  warnings?: string[];
}

/** Returning nothing allows the request. Throwing fails the call, and the webhook's `failurePolicy` decides. */
export type AdmissionHandler = (
  request: AdmissionRequest,
) => AdmissionAnswer | undefined | Promise<AdmissionAnswer | undefined>;

const reviewType = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };

/** Returns undefined if the text is not an AdmissionReview that asks something. */
export function requestIn(text: string): AdmissionRequest | undefined {
  try {
    const { apiVersion, request } = JSON.parse(text) as { apiVersion?: string; request?: AdmissionRequest };
    return apiVersion === reviewType.apiVersion && typeof request?.uid === 'string' ? request : undefined;
  } catch {
    return undefined;
  }
}

export function reviewOf(request: AdmissionRequest, { object, refusal, warnings }: AdmissionAnswer = {}): object {
  const verdict = refusal
    ? { allowed: false, status: statusOf(refusal) }
    : { allowed: true, ...patchOf(request.object, object) };
  return { ...reviewType, response: { uid: request.uid, ...verdict, warnings } };
}

function statusOf({ code, message }: { code: number; message: string }): object {
  return { status: 'Failure', code, reason: code === 422 ? 'Invalid' : 'Forbidden', message };
}

function patchOf(before: object | null, after: object | undefined): object | undefined {
  const operations = before && after ? jsonPatch.compare(before, after) : [];
  if (operations.length === 0) return undefined;
  return { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(operations)).toString('base64') };
}
