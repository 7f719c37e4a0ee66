import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openDynamoDb } from '../../lib/aws/dynamodb.ts';
import { openTable } from '../../lib/aws/table.ts';
import { LOOPBACK } from '../../lib/local/listen.ts';
import { selfSigned } from '../connectors/certificate.ts';

test('a service whose certificate no authority vouches for gets no request, on any attempt', async () => {
  let requests = 0;
  const server = createServer(await selfSigned(LOOPBACK), (_request, response) => {
    requests++;
    response.end('{}');
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => void server.close());
  const env = {
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: 'id',
    AWS_SECRET_ACCESS_KEY: 'secret',
    AWS_ENDPOINT_URL: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    REACH_AWS_TIMEOUT_MS: '20000',
  };
  const table = openTable(openDynamoDb(clientConfig(env, 'DYNAMODB')), 'table');
  for (const pk of ['first', 'second']) await expect(table.get({ pk })).rejects.toThrow(/self.signed/);
  expect(requests).toBe(0);
});
