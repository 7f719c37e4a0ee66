import { clientConfig } from './clients.ts';
import { lazyClient } from './lazy-client.ts';
import type { Environment } from './settings.ts';

export type Machines = ReturnType<typeof openMachines>;

/** A token dies with its task, and the task that follows asks the ledger afresh. */
const DEAD_TOKEN = ['TaskTimedOut', 'TaskDoesNotExist', 'InvalidToken'];

async function unless(expected: string[], request: Promise<unknown>): Promise<string | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (expected.includes((error as Error).name)) return (error as Error).name;
    throw error;
  }
}

/** Executions of Step Functions state machines. */
export function openMachines(env: Environment) {
  const connect = lazyClient(
    () => import('./machines-sdk.ts'),
    (sdk) => new sdk.SFNClient(clientConfig(env, 'SFN')),
  );

  return {
    /** Starting an execution that is running changes nothing, so this also tells whether it still is. */
    async start(stateMachineArn: string, name: string, input: object): Promise<'running' | 'over' | 'no_machine'> {
      const { sdk, client } = await connect();
      const command = new sdk.StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) });
      const error = await unless(
        ['ExecutionAlreadyExists', 'StateMachineDoesNotExist', 'StateMachineDeleting'],
        client.send(command),
      );
      return error === undefined ? 'running' : error === 'ExecutionAlreadyExists' ? 'over' : 'no_machine';
    },

    async stop(stateMachineArn: string, name: string): Promise<void> {
      const { sdk, client } = await connect();
      const executionArn = `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
      await unless(['ExecutionDoesNotExist'], client.send(new sdk.StopExecutionCommand({ executionArn })));
    },

    async succeed(taskToken: string, output: object): Promise<void> {
      const { sdk, client } = await connect();
      await unless(
        DEAD_TOKEN,
        client.send(new sdk.SendTaskSuccessCommand({ taskToken, output: JSON.stringify(output) })),
      );
    },

    async fail(taskToken: string, error: string): Promise<void> {
      const { sdk, client } = await connect();
      await unless(DEAD_TOKEN, client.send(new sdk.SendTaskFailureCommand({ taskToken, error })));
    },
  };
}
