export interface Finding {
  /** An error keeps jobs from running now. A warning may be intended, or will matter later. */
  readonly severity: 'error' | 'warning';
  readonly problem: string;
  readonly fix: string;
}

export const error = (problem: string, fix: string): Finding => ({ severity: 'error', problem, fix });
export const warning = (problem: string, fix: string): Finding => ({ severity: 'warning', problem, fix });
