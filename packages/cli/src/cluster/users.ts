import type { Client } from '@sluice/kube';
import type { UserFlags } from '../arguments/connection.ts';
import { warn } from '../terminal/text.ts';
import type { Cluster } from './open.ts';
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

/** A script for `kueuectl` may mean kubectl's `--user`, and must not take a short list for a whole one. */
export function warnOfUserEntry({ userEntries }: Cluster, { user }: UserFlags): void {
  if (user !== undefined && userEntries.includes(user))
    warn(
      `--user shows only what ${user} has submitted. To act as that user of the kubeconfig, write --kubeconfig-user.`,
    );
}

/** The flags as `openCluster` reads them, to which `user` is the kubeconfig's. */
export const connectionOf = <Flags extends UserFlags>(flags: Flags): Flags => ({
  ...flags,
  user: flags.kubeconfigUser,
});
