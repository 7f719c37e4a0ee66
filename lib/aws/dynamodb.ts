import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';

/** The client without two steps that cost every request something and that nothing here reads. */
export function openDynamoDb(config: DynamoDBClientConfig): DynamoDBClient {
  const client = new DynamoDBClient(config);
  for (const step of ['getUserAgentMiddleware', 'loggerMiddleware']) client.middlewareStack.remove(step);
  return client;
}
