import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { ClientConfig } from './clients.ts';
import { dynamoDbSigner } from './signer.ts';

/**
 * Steps of the SDK that do nothing for DynamoDB here, and cost a twentieth of a keyed write. No logger is set, the user
 * agent is worked out anew for each request, and Lambda detects loops only through services that can invoke it.
 */
const IDLE_STEPS = ['loggerMiddleware', 'getUserAgentMiddleware', 'recursionDetectionMiddleware'];

export function openDynamoDb(config: ClientConfig): DynamoDBClient {
  const { region, credentials } = config;
  const signer = region && credentials ? dynamoDbSigner(region, credentials) : undefined;
  const client = new DynamoDBClient({ ...config, signer });
  for (const name of IDLE_STEPS) client.middlewareStack.remove(name);
  return client;
}
