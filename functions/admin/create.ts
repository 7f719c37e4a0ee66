import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import middy from '@middy/core';
import { adminApi } from '../../lib/api/admin/api.ts';
import { failure } from '../../lib/api/admin/failure.ts';
import type { HttpEvent, HttpResult } from '../../lib/api/http.ts';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openSecrets } from '../../lib/aws/secrets.ts';
import { ENV, type Environment, required } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import { openRegistry } from '../../lib/registry/registry.ts';
import { openLog, type WriteLine } from '../../lib/telemetry/log.ts';

export function createAdmin(env: Environment, write: WriteLine) {
  const log = openLog(required(env, ENV.stack), write);
  const table = openTable(new DynamoDBClient(clientConfig(env, 'DYNAMODB')), required(env, ENV.registryTable));
  const registry = openRegistry(table, openSecrets(env), {
    secretPrefix: required(env, ENV.secretPrefix),
    adminKeySecret: required(env, ENV.adminKeySecret),
  });

  const handler = middy<HttpEvent, HttpResult>({ timeoutEarlyInMillis: 500 })
    .handler(adminApi(registry, log))
    .onError(({ event, error }) => {
      const { requestId, http } = event.requestContext;
      log.error('admin_error', error, { request_id: requestId, method: http.method, path: event.rawPath });
      return failure(error, requestId);
    });
  return { handler, forget: registry.principals.forget };
}
