import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openDynamoDb } from '../../lib/aws/dynamodb.ts';
import type { Environment } from '../../lib/aws/settings.ts';
import { sweep } from '../../lib/executor/sweep.ts';
import type { WriteLine } from '../../lib/telemetry/log.ts';
import { openBooks } from '../books.ts';

// Enough to finish the page in hand.
const MARGIN_MS = 10_000;

export function createSweeper(env: Environment, write: WriteLine) {
  const books = openBooks(openDynamoDb(clientConfig(env, 'DYNAMODB')), env, write);
  const handler = middy<unknown, { moved: number }>({ timeoutEarlyInMillis: 0 }).handler(
    async (_event: unknown, context: Context) => {
      const moved = await sweep(books, Date.now() + context.getRemainingTimeInMillis() - MARGIN_MS);
      if (moved > 0) books.log.line('sweep', { moved });
      return { moved };
    },
  );
  // It caches nothing.
  return { handler, forget(): void {} };
}
