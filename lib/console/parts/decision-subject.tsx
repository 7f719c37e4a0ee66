import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActionView } from '../../contract/api/replies/reply.ts';
import { PLAN_ID } from '../../contract/catalog/entry.ts';
import { visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { useSession } from '../session.ts';
import { GivenFiles } from './files.tsx';
import { Run } from './graph.tsx';
import { LookedUp } from './looked-up.tsx';
import { PlannedRequests } from './planned-requests.tsx';
import { Loaded } from './states.tsx';
import { Code, Facts, Fields, IdLink, Labelled, Outgoing, Time, who } from './values.tsx';

/** Who asked for what, and why. */
export function RequestSummary({ action }: { action: ActionView }): VNode {
  const { me } = useSession();
  const { caller, created_at, intent, task_id, approval, params, facts, run_at } = action;
  return (
    <div class="stack">
      <Facts
        rows={[
          [
            'Asked by',
            <>
              {who(caller)}, <Time at={created_at} as="relative" />
            </>,
          ],
          ['Tenant', caller.tenant !== me.tenant && caller.tenant],
          ['Intent', intent],
          ['Task', task_id && <IdLink page="tasks" id={task_id} />],
          ['Scheduled for', run_at && <Time at={run_at} />],
          ['Policies', approval?.policies?.join(', ')],
          ['Signatures', approval?.signatures && <Signatures action={action} />],
          ['Expires', approval && <Time at={approval.expires_at} as="relative" />],
        ]}
      />
      {params && action.ability_id === PLAN_ID && (
        <details>
          <summary>The plan as it was written</summary>
          <Code value={params} />
        </details>
      )}
      {params && action.ability_id !== PLAN_ID && (
        <Labelled label="Params">
          <Fields value={params} />
        </Labelled>
      )}
      <GivenFiles files={action.files} />
      <LookedUp label="What its checks found" facts={facts} />
    </div>
  );
}

/** For an approval that takes several people. */
export function Signatures({ action: { approval } }: { action: ActionView }): VNode | null {
  if (!approval?.signatures) return null;
  const { signatures, count, remaining } = approval;
  return (
    <>
      <p>
        <span class="strong">
          {signatures.length} of {count}
        </span>{' '}
        signed, {remaining} still needed
      </p>
      {signatures.map(({ by, at }) => (
        <p key={by}>
          {visible(by)}, <Time at={at} as="relative" />
        </p>
      ))}
    </>
  );
}

/** Exactly what a decision is about: the request, or a workflow's steps. */
export function DecisionSubject({ action }: { action: ActionView }): VNode | null {
  const { request, status, steps } = action;
  const ahead = status === 'awaiting_approval';
  if (action.approval?.requests)
    return (
      <div class="stack">
        <PlannedRequests requests={action.approval.requests} />
        <FoldedSteps action={action} />
      </div>
    );
  if (request)
    return (
      <Labelled label={ahead ? 'What will be sent' : 'The request'}>
        <Outgoing request={request} />
      </Labelled>
    );
  return steps ? (
    <Labelled label={ahead ? 'What will run' : 'Steps'}>
      <Steps {...action} />
    </Labelled>
  ) : null;
}

/** A long plan's trail is large, so it is read only when someone looks. */
function FoldedSteps({ action }: { action: ActionView }): VNode {
  const [wasOpened, setOpened] = useState(false);
  return (
    <details onToggle={() => setOpened(true)}>
      <summary>All steps of the plan</summary>
      {wasOpened && <Steps {...action} />}
    </details>
  );
}

function Steps({ action_id, steps }: ActionView): VNode {
  const { client } = useSession();
  const loading = useLoad(JSON.stringify(steps), () => client.getTrail(action_id));
  return <Loaded from={loading}>{(trail) => <Run trail={trail} />}</Loaded>;
}
