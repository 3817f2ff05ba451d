import type { Overrides } from '@sluice/kube';
import { Option, type Command } from 'commander';
import { programOf } from './help.ts';
import { repeated } from './values.ts';

export interface ConnectionFlags extends Overrides {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  requestTimeout?: string;
}

/** kubectl's connection flags. Only the everyday ones show in a command's help. */
export function connectionOptions(): Option[] {
  const rare = [
    new Option('--cluster <name>', "the kubeconfig's cluster to use"),
    new Option('--user <name>', "the kubeconfig's user to use"),
    new Option('-s, --server <url>', 'the address of the API server'),
    new Option('--token <token>', 'a bearer token'),
    new Option('--certificate-authority <file>', "the authority that signed the server's certificate"),
    new Option('--client-certificate <file>', 'a client certificate'),
    new Option('--client-key <file>', 'its key'),
    new Option('--tls-server-name <name>', "the name to expect in the server's certificate"),
    new Option('--insecure-skip-tls-verify', "do not check the server's certificate"),
    new Option('--as <user>', 'a user to impersonate'),
    new Option('--as-group <group>', 'a group to impersonate; may be repeated').argParser(repeated),
    new Option('--as-uid <uid>', 'a UID to impersonate'),
    new Option('--as-user-extra <key=value>', 'an extra to impersonate; may be repeated').argParser(repeated),
    new Option('--request-timeout <duration>', 'how long to wait for each answer, such as 10s (default: 1m)'),
    new Option('--cache-dir <directory>', 'accepted for scripts, with no effect'),
    new Option('--disable-compression', 'do not ask for lists with gzip'),
  ];
  return [
    new Option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG or ~/.kube/config)'),
    new Option('--context <name>', "the kubeconfig's context to use"),
    new Option('-n, --namespace <namespace>', "the namespace (default: the context's)"),
    ...rare.map((option) => option.hideHelp()),
  ];
}

export interface UserFlags extends ConnectionFlags {
  mine?: boolean;
  kubeconfigUser?: string;
}

/** For a command that filters by user. Add these before the connection flags, whose `--user` gets another name. */
export const withUserFlags = (command: Command): Command =>
  command
    .addOption(new Option('--user <user>', 'only the Workloads of this user').conflicts('mine'))
    .option('--mine', 'only your own Workloads')
    .option('--kubeconfig-user <name>', "the kubeconfig's user to use, which other commands call --user");

/** Adds the flags that `openCluster` takes. A flag that the command has declared itself is not replaced. */
export function withConnectionFlags(command: Command): Command {
  const heading = `Cluster (more in "${programOf(command).name()} options"):`;
  for (const option of connectionOptions()) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option.helpGroup(heading));
  }
  return command;
}
