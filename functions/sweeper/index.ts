import { toStdout } from '../../lib/telemetry/log.ts';
import { createSweeper } from './create.ts';

export const { handler } = createSweeper(process.env, toStdout);
