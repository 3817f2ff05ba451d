export { type Dashboard, type DashboardOptions, serveDashboard } from './server/serve.ts';
export type { ExplainRequest } from './details/answer.ts';
