import type { Client } from '@sluice/kube';
import type { UserFlags } from '../arguments/connection.ts';
import { resourceType } from './resource-types.ts';

const SELF_SUBJECT_REVIEW = resourceType('authentication.k8s.io/v1', 'SelfSubjectReview', false);

/** The name that the webhook would write on the caller's jobs. */
export async function whoAmI(client: Client): Promise<string> {
  type Review = { status: { userInfo: { username: string } } };
  return (await client.create<Review>(SELF_SUBJECT_REVIEW, { metadata: {} })).status.userInfo.username;
}

/** The user that `--user` or `--mine` asks for, if any. */
export const chosenUser = async (client: Client, { user, mine }: UserFlags): Promise<string | undefined> =>
  mine ? whoAmI(client) : user;

/** The flags as `openCluster` reads them, to which `user` is the kubeconfig's. */
export const connectionOf = <Flags extends UserFlags>(flags: Flags): Flags => ({
  ...flags,
  user: flags.kubeconfigUser,
});
