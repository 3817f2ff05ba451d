import type { Command } from 'commander';
import { withExamples } from '../arguments/help.ts';
import { repeated } from '../arguments/lists.ts';

export default function declareConvert(command: Command): void {
  command
    .description(
      'Rewrite v1beta1 manifests and Configurations as v1beta2, keeping comments and order. It also finds a ' +
        'Configuration in a ConfigMap or in Helm values. Other documents stay as they are. It needs no cluster.',
    )
    .argument('[paths...]', 'files, folders, or - for the standard input')
    .option('-f, --filename <path>', 'another way to name one; may be repeated', repeated)
    .option('-i, --in-place', 'change the files, and do not print the result')
    .action(async (paths: string[], { filename = [], inPlace = false }: { filename?: string[]; inPlace?: boolean }) =>
      (await import('../convert/convert-files.ts')).convertFiles([...filename, ...paths], inPlace),
    );
  withExamples(command, {
    'Print a file as v1beta2': 'convert queues.yaml',
    'Change every manifest in a folder': 'convert --in-place deploy/',
  });
}
