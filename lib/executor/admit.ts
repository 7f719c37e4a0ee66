import { Refusal, refuseFor } from '../contract/api/refusal.ts';
import type { CallResult } from '../guard/checks.ts';
import { clear } from './admission/clear.ts';
import { draft } from './admission/draft.ts';
import { refuse } from './admission/refuse.ts';
import { start } from './admission/start.ts';
import { logFieldsOf } from './commit.ts';
import type { Call, Run, Runtime } from './runtime.ts';

/** The one way in, whether a call comes from an agent or from another action. */
export async function admit(runtime: Runtime, call: Call): Promise<CallResult> {
  let run: Run;
  try {
    const outcome = await clear(runtime, call);
    if (outcome instanceof Refusal) return { reply: await (call.onRefusal ?? refuse)(runtime, call, outcome) };
    if ('status' in outcome) return { reply: outcome };
    run = outcome;
  } catch (error) {
    // There is no record yet, so the call has certainly not run.
    runtime.log.error('admission_failed', error, logFieldsOf(draft(call, 'refused', { summary: '' })));
    return { reply: unavailable(call.keyed && !call.request.auto_key).toReply() };
  }
  return start(runtime, call, run);
}

export function unavailable(keyed = false): Refusal {
  const earlier = keyed ? ' An earlier call with this idempotency key may have run, so keep the key.' : '';
  return refuseFor(
    2000,
    'system_unavailable',
    `The gateway could not reach its own storage, and sent nothing.${earlier}`,
  );
}
