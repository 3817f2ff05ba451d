import { InvalidArgumentError, Option, type Command } from 'commander';
import { withConnectionFlags, type ConnectionFlags } from '../arguments/connection.ts';
import { trueOrFalse } from '../arguments/values.ts';

export type DryRun = 'none' | 'client' | 'server';

export interface OutputFlags extends ConnectionFlags {
  output?: string;
  template?: string;
  allowMissingTemplateKeys?: boolean;
  showManagedFields?: boolean;
}

export interface ChangeFlags extends OutputFlags {
  dryRun: DryRun;
}

const ALIASES = {
  ClusterQueue: ['cq', 'clusterqueues'],
  Cohort: ['cohorts'],
  LocalQueue: ['lq', 'localqueues'],
  Pods: ['po', 'pod'],
  ResourceFlavor: ['rf', 'resourceflavors'],
  Workload: ['kwl', 'kueueworkload', 'kueueworkloads', 'wl', 'workloads'],
};

/** The subcommand of a verb for one kind, under all the names that kueuectl knows it by. */
export function kindCommand(verb: Command, kind: keyof typeof ALIASES): Command {
  return verb.command(kind.toLowerCase()).aliases(ALIASES[kind]);
}

const FORMAT = /^(json|yaml|kyaml|name|wide)$|^(jsonpath(-as-json|-file)?|go-template(-file)?|template(file)?)(=|$)/;

function outputFormat(text: string): string {
  if (FORMAT.test(text)) return text;
  throw new InvalidArgumentError('It must be json, yaml, kyaml, name, wide, jsonpath=... or go-template=...');
}

export function withOutputFlags(command: Command): Command {
  const rare = [
    new Option('--template <template>', 'the template for -o jsonpath or go-template'),
    new Option('--allow-missing-template-keys [boolean]', 'let a template name absent fields').argParser(trueOrFalse),
    new Option('--show-managed-fields [boolean]', 'keep metadata.managedFields').argParser(trueOrFalse),
  ];
  command.option('-o, --output <format>', 'json, yaml, kyaml, name, jsonpath=... or go-template=...', outputFormat);
  for (const option of rare) command.addOption(option.hideHelp());
  return withConnectionFlags(command);
}

export function withDryRun(command: Command): Command {
  const option = new Option('--dry-run <strategy>', 'change nothing: "client" sends nothing, "server" has it checked');
  return command.addOption(option.choices(['none', 'client', 'server']).default('none'));
}

export const withChangeFlags = (command: Command): Command => withOutputFlags(withDryRun(command));
