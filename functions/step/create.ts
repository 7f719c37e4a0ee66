import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import type { Environment } from '../../lib/aws/settings.ts';
import type { WriteLine } from '../../lib/telemetry/log.ts';
import type { Task } from '../../lib/workflows/protocol.ts';
import { openTasks } from '../../lib/workflows/task.ts';
import { deadlineOf, openRuntime } from '../runtime.ts';

export function createStep(env: Environment, write: WriteLine) {
  const { runtime, machines, forget } = openRuntime(env, write);
  const carryOut = openTasks(runtime, machines);
  const handler = middy<Task, void>({ timeoutEarlyInMillis: 0 })
    .handler((task: Task, context: Context) => carryOut(task, deadlineOf(context)))
    // The error goes on to the state machine, which runs the task again.
    .onError(({ event: { id, op, step }, error }) =>
      runtime.log.error('task_failed', error, { action_id: id, op, step }),
    );
  return { handler, forget };
}
