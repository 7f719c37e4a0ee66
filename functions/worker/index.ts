import { toStdout } from '../../lib/telemetry/log.ts';
import { createWorker } from './create.ts';

export const { handler } = createWorker(process.env, toStdout);
