import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { type Attribute, AttributeType, BillingMode, ProjectionType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { type KeyShape, QUEUE, TABLES, type TableShape } from '../aws/shapes.ts';

export type Storage = {
  tables: Record<keyof typeof TABLES, Table>;
  queue: Queue;
  deadLetters: Queue;
  adminKey: Secret;
  signingSecret: Secret;
};

/** Everything that holds state. Changing an id here replaces the resource, and with it the data. */
export function addStorage(scope: Construct): Storage {
  const secure = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };
  const deadLetters = new Queue(scope, 'DeadLetters', { ...secure, retentionPeriod: Duration.days(14) });
  return {
    tables: {
      registry: addTable(scope, 'Registry', TABLES.registry),
      ledger: addTable(scope, 'Ledger', TABLES.ledger),
      limits: addTable(scope, 'Limits', TABLES.limits),
    },
    queue: new Queue(scope, 'Queue', {
      ...secure,
      visibilityTimeout: Duration.seconds(QUEUE.visibilitySeconds),
      deadLetterQueue: { queue: deadLetters, maxReceiveCount: QUEUE.maxReceiveCount },
    }),
    deadLetters,
    adminKey: addSecret(scope, 'AdminKey', "The key of Agent-Reach's first admin."),
    signingSecret: addSecret(scope, 'SigningSecret', "What Agent-Reach's callback secrets derive from."),
  };
}

function addTable(scope: Construct, id: string, shape: TableShape): Table {
  const table = new Table(scope, id, {
    partitionKey: attribute(shape.partition),
    sortKey: shape.sort && attribute(shape.sort),
    timeToLiveAttribute: shape.ttl,
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RemovalPolicy.RETAIN,
  });
  for (const { name, partition, sort } of shape.indexes) {
    table.addGlobalSecondaryIndex({
      indexName: name,
      partitionKey: attribute(partition),
      sortKey: attribute(sort),
      projectionType: ProjectionType.KEYS_ONLY,
    });
  }
  return table;
}

function attribute({ name, type }: KeyShape): Attribute {
  return { name, type: type === 'S' ? AttributeType.STRING : AttributeType.NUMBER };
}

/** CloudFormation names it, without a slash, so it is never under any deployment's prefix for credentials. */
function addSecret(scope: Construct, id: string, description: string): Secret {
  return new Secret(scope, id, {
    description,
    generateSecretString: { passwordLength: 48, excludePunctuation: true },
    removalPolicy: RemovalPolicy.RETAIN,
  });
}
