export const STATUSES = [
  'queued',
  'running',
  'awaiting_approval',
  'escalated',
  'unknown',
  'succeeded',
  'failed',
  'refused',
  'rejected',
  'expired',
  'cancelled',
  'dry_run',
] as const;

export type Status = (typeof STATUSES)[number];

const UNFINISHED: readonly Status[] = ['queued', 'running', 'awaiting_approval', 'escalated', 'unknown'];

export function isUnfinished(status: Status): boolean {
  return UNFINISHED.includes(status);
}
