import type { Machines } from '../aws/machines.ts';
import type { Runtime, Workflows } from '../executor/runtime.ts';
import { remainingWritesOf } from './effects.ts';
import { progressOf } from './progress.ts';
import { SIGNALS } from './protocol.ts';
import { retain } from './retain.ts';
import { watch } from './watch.ts';

/** The runtime is asked for late, because it holds what this gives. */
export function openWorkflows(runtime: () => Runtime, machines: Machines): Workflows {
  return {
    watch: (run) => watch(runtime(), machines, run),
    retain: (run) => retain(runtime(), run),
    progressOf: (action, mostItems) => progressOf(runtime(), action, mostItems),
    remainingWritesOf: (action) => remainingWritesOf(runtime(), action),
    dryRunPlan: async (run) => (await import('./plans/dry-run.ts')).dryRunPlan(runtime(), run),
    noteCancelledStep: async (plan, step) =>
      (await import('./plans/cancelled-step.ts')).noteCancelledStep(runtime(), plan, step),
    listedRequestsOf: async (viewer, plan) =>
      (await import('./plans/requests.ts')).listedRequestsOf(runtime(), viewer, plan),

    async wake({ waiters = [], status }) {
      for (const { token, direct, answer = {} } of waiters) {
        // Any other end takes a decision, which the task makes when it runs again.
        await (direct && status === 'succeeded'
          ? machines.succeed(token, answer)
          : machines.fail(token, SIGNALS.again));
      }
    },
  };
}
