import { clientConfig } from './clients.ts';
import { lazyClient } from './lazy-client.ts';
import type { Environment } from './settings.ts';

export type Machines = ReturnType<typeof openMachines>;

export const MAX_DEFINITION_BYTES = 1_048_576;

export function executionArnOf(machineArn: string, name: string): string {
  return `${machineArn.replace(':stateMachine:', ':execution:')}:${name}`;
}

const THROTTLED = 'ThrottlingException';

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

/** Step Functions state machines, and their executions. */
export function openMachines(env: Environment) {
  const connect = lazyClient(
    () => import('./machines-sdk.ts'),
    (sdk) => new sdk.SFNClient(clientConfig(env, 'SFN')),
  );

  return {
    /** One that exists counts as created. One that is being deleted cannot be created until it is gone. */
    async create(machine: {
      arn: string;
      definition: string;
      roleArn: string;
    }): Promise<'created' | 'throttled' | 'deleting'> {
      const { sdk, client } = await connect();
      const { arn, definition, roleArn } = machine;
      const command = new sdk.CreateStateMachineCommand({
        name: arn.split(':').at(-1),
        definition,
        roleArn,
        type: 'STANDARD',
      });
      const error = await unless(
        [THROTTLED, 'StateMachineDeleting', 'StateMachineAlreadyExists'],
        client.send(command),
      );
      return error === THROTTLED ? 'throttled' : error === 'StateMachineDeleting' ? 'deleting' : 'created';
    },

    /** The ARNs of those whose names start with `prefix`. */
    async list(prefix: string): Promise<string[]> {
      const { sdk, client } = await connect();
      const arns: string[] = [];
      let nextToken: string | undefined;
      do {
        const page = await client.send(new sdk.ListStateMachinesCommand({ maxResults: 1000, nextToken }));
        for (const { name, stateMachineArn } of page.stateMachines ?? []) {
          if (name?.startsWith(prefix)) arns.push(stateMachineArn as string);
        }
        nextToken = page.nextToken;
      } while (nextToken);
      return arns;
    },

    /** Also ends its executions. False when AWS throttled the call. */
    async remove(stateMachineArn: string): Promise<boolean> {
      const { sdk, client } = await connect();
      const command = new sdk.DeleteStateMachineCommand({ stateMachineArn });
      return (await unless([THROTTLED, 'StateMachineDoesNotExist'], client.send(command))) !== THROTTLED;
    },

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
      const executionArn = executionArnOf(stateMachineArn, name);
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
