import type { Machines } from '../aws/machines.ts';
import { logFieldsOf, move } from '../executor/commit.ts';
import { machinesOf } from '../executor/lifecycle/workflow.ts';
import type { Runtime, WorkflowRun } from '../executor/runtime.ts';
import type { Next } from '../ledger/action.ts';
import type { Flow } from '../ledger/flow.ts';
import type { ExecutionInput } from './protocol.ts';

const between = (least: number, ms: number, most: number): number => Math.ceil(Math.min(Math.max(ms, least), most));

/**
 * Starts the workflow's execution, and later makes sure that it still runs. One that is over while its workflow is
 * not, because it was stopped or ran out of history, is followed by another that replays from the ledger.
 */
export async function watch(runtime: Runtime, machines: Machines, run: WorkflowRun): Promise<void> {
  const { id, created_at } = run.action;
  const { run: number, machine, replaces } = run.action.flow as Flow;
  const input: ExecutionInput = { id, run: number };
  const state = await machines.start(machine, `${id}-${number}`, input);
  if (replaces) await machines.stop(replaces, `${id}-${number - 1}`);
  if (state === 'no_machine') runtime.log.line('machine_missing', { ...logFieldsOf(run.action), machine });

  const ageMs = Date.now() - created_at;
  const next: Next =
    state === 'running'
      ? { step: 'watch', at: Date.now() + between(30_000, ageMs / 4, 3_600_000), parked: true }
      : // A machine that was just created takes a moment to appear.
        { step: 'watch', at: Date.now() + between(500, state === 'over' ? number * 500 : ageMs / 4, 60_000) };
  await move(runtime, run, (action) => {
    const flow = { ...(action.flow as Flow), replaces: undefined };
    if (flow.run !== number) return undefined;
    if (state !== 'over') return { ...action, flow, next };
    const { run: own, undo } = machinesOf(action);
    return { ...action, flow: { ...flow, run: number + 1, machine: flow.halt ? undo : own }, next };
  });
}
