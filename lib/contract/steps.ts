import type { Step } from './workflow.ts';

/** What one run of a step counts toward a run's limit. A `wait` leaves as much history as a step does. */
export function weightOf({ wait }: Pick<Step, 'wait'>): number {
  return wait ? 2 : 1;
}
