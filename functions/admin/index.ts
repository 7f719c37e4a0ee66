import type { CloudFormationCustomResourceHandler } from 'aws-lambda';
import { toStdout } from '../../lib/telemetry/log.ts';
import { createAdmin } from './create.ts';
import { tearDown } from './teardown.ts';

export const { handler } = createAdmin(process.env, toStdout);

export const teardown: CloudFormationCustomResourceHandler = (event, context) => tearDown(process.env, event, context);
