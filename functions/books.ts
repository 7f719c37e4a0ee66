import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { openQueue } from '../lib/aws/queue.ts';
import { ENV, type Environment, required } from '../lib/aws/settings.ts';
import { openTable } from '../lib/aws/table.ts';
import type { Books } from '../lib/executor/runtime.ts';
import { openLedger } from '../lib/ledger/ledger.ts';
import { openLog, type WriteLine } from '../lib/telemetry/log.ts';

export function openBooks(dynamodb: DynamoDBClient, env: Environment, write: WriteLine): Books {
  return {
    ledger: openLedger(openTable(dynamodb, required(env, ENV.ledgerTable)), env),
    queue: openQueue(env),
    log: openLog(required(env, ENV.stack), write),
  };
}
