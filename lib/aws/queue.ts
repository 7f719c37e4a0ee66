import { clientConfig } from './clients.ts';
import { lazyClient } from './lazy-client.ts';
import { ENV, type Environment, required } from './settings.ts';

export type Queue = ReturnType<typeof openQueue>;

const seconds = (ms: number): number => Math.max(0, Math.ceil(ms / 1000));

/** The work queue. Its client loads on first use, because a synchronous call needs none. */
export function openQueue(env: Environment) {
  const QueueUrl = required(env, ENV.queueUrl);
  const connect = lazyClient(
    () => import('./queue-sdk.ts'),
    (sdk) => new sdk.SQSClient(clientConfig(env, 'SQS')),
  );

  return {
    /** SQS shares the workers fairly between groups. */
    async send(MessageBody: string, MessageGroupId: string, delayMs: number): Promise<void> {
      const { sdk, client } = await connect();
      const DelaySeconds = seconds(delayMs);
      await client.send(new sdk.SendMessageCommand({ QueueUrl, MessageBody, MessageGroupId, DelaySeconds }));
    },

    /** Makes a received message come back after a pause. */
    async postpone(ReceiptHandle: string, delayMs: number): Promise<void> {
      const { sdk, client } = await connect();
      const VisibilityTimeout = seconds(delayMs);
      await client.send(new sdk.ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }));
    },
  };
}
