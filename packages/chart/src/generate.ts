import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { derivedFiles } from './files.ts';
import { CHART } from './helm.ts';

for (const [file, contentOf] of Object.entries(derivedFiles)) writeFileSync(join(CHART, file), await contentOf());
