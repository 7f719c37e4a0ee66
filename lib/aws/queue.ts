import { clientConfig } from './clients.ts';
import { ENV, type Environment, required } from './settings.ts';

export type Queue = ReturnType<typeof openQueue>;

const seconds = (ms: number): number => Math.max(0, Math.ceil(ms / 1000));

/** The work queue. Its client loads on first use, because a synchronous call needs none. */
export function openQueue(env: Environment) {
  const QueueUrl = required(env, ENV.queueUrl);
  const connect = async () => {
    const sdk = await import('./queue-sdk.ts');
    return { sdk, client: new sdk.SQSClient(clientConfig(env, 'SQS')) };
  };
  let connection: ReturnType<typeof connect> | undefined;

  return {
    /** SQS shares the workers fairly between groups. */
    async send(MessageBody: string, MessageGroupId: string, delayMs: number): Promise<void> {
      connection ??= connect();
      const { sdk, client } = await connection;
      const DelaySeconds = seconds(delayMs);
      await client.send(new sdk.SendMessageCommand({ QueueUrl, MessageBody, MessageGroupId, DelaySeconds }));
    },

    /** Makes a received message come back after a pause. */
    async postpone(ReceiptHandle: string, delayMs: number): Promise<void> {
      connection ??= connect();
      const { sdk, client } = await connection;
      const VisibilityTimeout = seconds(delayMs);
      await client.send(new sdk.ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }));
    },
  };
}
