import { type AttributeValue, DeleteItemCommand, DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { clientConfig } from '../aws/clients.ts';
import { ENV, type Environment, required } from '../aws/settings.ts';
import { TABLES, type TableShape } from '../aws/shapes.ts';

/** Stands in for DynamoDB's TTL, which dynalite lacks: deletes the items whose time has passed. */
export async function expireItems(env: Environment): Promise<void> {
  const client = new DynamoDBClient(clientConfig(env, 'DYNAMODB'));
  for (const name of Object.keys(TABLES) as (keyof typeof TABLES)[]) {
    const { ttl, partition, sort }: TableShape = TABLES[name];
    if (!ttl) continue;
    const expired = '#ttl < :now';
    const common = {
      TableName: required(env, ENV[`${name}Table`]),
      ExpressionAttributeNames: { '#ttl': ttl },
      ExpressionAttributeValues: { ':now': { N: String(Math.floor(Date.now() / 1000)) } },
    };
    const ProjectionExpression = sort ? `${partition.name}, ${sort.name}` : partition.name;
    let ExclusiveStartKey: Record<string, AttributeValue> | undefined;
    do {
      const scan = new ScanCommand({ ...common, FilterExpression: expired, ProjectionExpression, ExclusiveStartKey });
      const page = await client.send(scan);
      for (const Key of page.Items ?? []) {
        // The condition spares an item that was rewritten since the scan.
        const deletion = new DeleteItemCommand({ ...common, Key, ConditionExpression: expired });
        await client.send(deletion).catch((error: Error) => {
          if (error.name !== 'ConditionalCheckFailedException') throw error;
        });
      }
      ExclusiveStartKey = page.LastEvaluatedKey;
    } while (ExclusiveStartKey);
  }
  client.destroy();
}
