import { Option, type Command } from 'commander';

import type { ConnectionFlags } from '../arguments/connection.ts';

export interface AnswerFlags extends ConnectionFlags {
  filename?: string[];
  config?: string;
  output?: 'json' | 'csv';
}

export interface PlanFlags extends AnswerFlags {
  filename: string[];
  against?: string[];
  offline?: boolean;
}

export interface SimulateFlags extends AnswerFlags {
  filename: string[];
  trace?: string[];
  queue?: string;
  compare?: string[];
  report?: string;
}

export const outputOption = (...formats: string[]): Option =>
  new Option('-o, --output <format>', 'print data, not text').choices(formats);

export const withConfigFlag = (command: Command): Command =>
  command.option('--config <file>', "the manager's Configuration (default: the one in the cluster or the files)");
