import type { Machines } from '../aws/machines.ts';
import { dispatch, logFieldsOf } from '../executor/commit.ts';
import { resume } from '../executor/resume.ts';
import type { Runtime, WorkflowRun } from '../executor/runtime.ts';
import { COMPENSATION_TASKS } from './compensate.ts';
import { type Answer, type Context, openLists } from './context.ts';
import { finish } from './finish.ts';
import { STEP_TASKS } from './forward.ts';
import { SIGNALS, type Task } from './protocol.ts';
import { openStepsReader } from './scope.ts';
import { type Node, treeOf } from './tree.ts';

/** Carries out the tasks of state machines. Any task may come twice, late, or from an execution that was replaced. */
export function openTasks(runtime: Runtime, machines: Machines): (task: Task, until: number) => Promise<void> {
  const readSteps = openStepsReader(runtime);
  const lists = openLists(runtime);

  async function answerTo(task: Task, until: number): Promise<Answer> {
    const action = await runtime.ledger.get(task.id);
    if (action?.next?.step !== 'watch' || action.flow?.run !== task.run) return 'halted';
    if (task.op in COMPENSATION_TASKS !== (action.flow.halt !== undefined)) return 'halted';

    const run = (await resume(runtime, action, until)) as WorkflowRun;
    const answer = await carryOut({ runtime, run, task, readSteps, lists });
    if (run.action.status !== action.status) {
      runtime.log.line('work', logFieldsOf(run.action));
      await dispatch(runtime, run.action);
    }
    return answer;
  }

  return async (task, until) => {
    const answer = await answerTo(task, until);
    if (answer === 'waiting') return;
    await (typeof answer === 'string'
      ? machines.fail(task.token, SIGNALS[answer])
      : machines.succeed(task.token, answer));
  };
}

function carryOut(context: Context): Promise<Answer> {
  const { op, step = '' } = context.task;
  if (op === 'plan') return import('./plans/advance.ts').then(({ advancePlan }) => advancePlan(context));
  if (op === 'finish') return finish(context);
  if (op === 'settle' || op === 'undo' || op === 'close') return COMPENSATION_TASKS[op](context);
  return STEP_TASKS[op](context, treeOf(context.run.published.ability).nodes.get(step) as Node);
}
