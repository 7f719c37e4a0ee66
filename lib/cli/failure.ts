import { CommanderError } from 'commander';
import { GatewayError } from '../client/transport.ts';
import { inline, print } from './terminal.ts';

/** The command line itself is wrong. */
export class UsageError extends Error {}

/** Prints why a command could not do its work, and gives the exit code. */
export function reportFailure(error: unknown, json: boolean): number {
  const isUsage = error instanceof UsageError || error instanceof CommanderError;
  // Commander has already shown the help for a line without a command.
  const wantsHelp = error instanceof CommanderError && error.code === 'commander.help';
  const cause = wantsHelp ? 'a command is needed' : error instanceof Error ? error.message : String(error);
  const summary = cause.replace(/^error: /, '').replace(/\s*\n\s*/g, ' ');
  const next = isUsage ? 'Add --help to see what the command takes.' : undefined;
  const refusal = error instanceof GatewayError ? error.reply : undefined;
  const code = isUsage ? 'usage' : error instanceof GatewayError ? 'no_gateway_reply' : 'command_failed';

  if (json) print({ data: refusal ?? { status: 'error', summary, error: { code, next } } }, true);
  else if (!wantsHelp) process.stderr.write(`error: ${inline(summary)}\n${next ? `${next}\n` : ''}`);
  return isUsage ? 2 : 1;
}
