import type { VNode } from 'preact';
import type { Client } from '../../client/client.ts';
import type { ActionView } from '../../contract/api/replies/reply.ts';
import type { Trail } from '../../contract/api/replies/trail.ts';
import { isUnfinished, type Status } from '../../contract/api/status.ts';
import { PLAN_ID } from '../../contract/catalog/entry.ts';
import { cancelOrUndoOf } from '../choices.ts';
import { visible, words } from '../format.ts';
import { useLoad, useRefreshInterval } from '../load.ts';
import { type Ask, Decide, useDecisions } from '../parts/decide.tsx';
import { DecisionSubject, RequestSummary } from '../parts/decision-subject.tsx';
import { Run } from '../parts/graph.tsx';
import { LookedUp } from '../parts/looked-up.tsx';
import { Page, Panel } from '../parts/page.tsx';
import { PlannedRequests } from '../parts/planned-requests.tsx';
import { Result } from '../parts/result.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge, describeUndo, lookOfAction } from '../parts/status.tsx';
import { TrailTimeline } from '../parts/trail.tsx';
import { Facts, IdLink, Time, who } from '../parts/values.tsx';
import { link } from '../route.ts';
import { useSession } from '../session.ts';

type ActionWithTrail = { action: ActionView; trail: Trail };

const WAITS_FOR_PERSON: Status[] = ['awaiting_approval', 'escalated', 'unknown'];

/** Of the action, its undo and the undos of its steps, the status of one that may still change. */
function openStatusOf({ status, undo_status, steps = {}, finished_at }: ActionView | Trail): Status | undefined {
  const undos = Object.values(steps).flatMap((step) => step.undo_status ?? []);
  const open = [status, undo_status ?? status, ...undos].find(isUnfinished);
  // A failed compensation waits for a person too, until it is closed.
  return open ?? (status === 'compensation_failed' && !finished_at ? 'escalated' : undefined);
}

/** If the action moved on between the two answers, the trail is read again, so that it is never behind the status. */
async function readStory(client: Client, id: string): Promise<ActionWithTrail> {
  const [action, trail] = await Promise.all([client.getAction(id), client.getTrail(id)]);
  const agree = action.status === trail.status && (!action.undo_status || action.undo_status === trail.undo_status);
  return { action, trail: agree ? trail : await client.getTrail(id) };
}

export function Action({ id, onChange }: { id: string; onChange(): void }): VNode {
  const { client, me } = useSession();
  const pace = useRefreshInterval();
  const story = useLoad<ActionWithTrail>(
    id,
    () => readStory(client, id),
    (data) => pace(data && (openStatusOf(data.action) ?? openStatusOf(data.trail))),
  );
  const { ask, decisions } = useDecisions(() => {
    story.reload();
    onChange();
  }, id);

  function takeBack({ action, trail }: ActionWithTrail): VNode | false {
    const choice = cancelOrUndoOf(trail);
    // An overseer of a waiting action is offered the decisions in `may_decide` instead, unless the action is their own.
    if (!choice || (action.may_decide && action.caller.name !== me.name)) return false;
    return (
      <button type="button" onClick={() => ask({ action: { ...action, params: trail.params }, choice })}>
        {choice.verb}
      </button>
    );
  }

  return (
    <Page
      title={story.data?.action.ability_id ?? 'Action'}
      kind={
        <>
          <a href={link('actions')}>Actions</a> / <span class="mono">{id}</span>
        </>
      }
      aside={story.data && takeBack(story.data)}
    >
      {decisions}
      <Loaded from={story}>
        {({ action, trail }) => (
          <>
            <CurrentState action={action} trail={trail} ask={ask} />
            <div class="with-aside">
              <div class="stack">
                {trail.steps && (
                  <Panel title="Steps">
                    <Run trail={trail} />
                  </Panel>
                )}
                <Panel title="Timeline">
                  <TrailTimeline trail={trail} />
                </Panel>
              </div>
              <div class="stack">
                <About trail={trail} />
                {!action.facts && trail.facts && (
                  <Panel title="Facts">
                    <LookedUp label="When it was asked for" facts={trail.facts} />
                    <LookedUp label="Just before sending" facts={trail.facts_before_sending} />
                  </Panel>
                )}
                {(action.error || action.evidence || action.output !== undefined) && (
                  <Panel title="Reply to the agent">
                    <Result reply={action} />
                  </Panel>
                )}
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function CurrentState({ action, trail, ask }: ActionWithTrail & { ask: Ask }): VNode {
  const { status, summary, params, steps, may_decide } = action;
  const { tone, text } = lookOfAction(action);
  return (
    <section class={`panel case ${tone}`} aria-label="Where it stands">
      <div class="verdict">
        <Badge tone={tone}>{text}</Badge>
        <p class="lead">{visible(summary)}</p>
      </div>
      {trail.undo_status && <Undone {...trail} />}
      {status === 'succeeded' && trail.why_not && <p class="muted">You cannot undo it. {visible(trail.why_not)}</p>}
      {params && (
        <div class="halves">
          <RequestSummary action={action} />
          {!steps && <DecisionSubject action={action} />}
          {action.approval?.requests && <PlannedRequests requests={action.approval.requests} />}
        </div>
      )}
      {(may_decide || WAITS_FOR_PERSON.includes(status)) && (
        <footer>
          <Decide action={action} ask={ask} />
        </footer>
      )}
    </section>
  );
}

/** The status stays `succeeded`, which alone would mislead. */
function Undone(trail: Trail): VNode {
  const undo = trail.children.findLast(({ kind }) => kind === 'undo' || kind === 'compensation' || kind === 'retry');
  return (
    <div class="notice wait">
      <p>{describeUndo(trail)}</p>
      {undo && !trail.undone_by_hand && (
        <Related trail={trail} id={undo.action_id} text="See the undo" name="The undo" />
      )}
    </div>
  );
}

/** A link to another action. If the viewer may not open it, its `name` and the reason. */
function Related({ trail, id, text, name = text }: { trail: Trail; id: string; text: string; name?: string }): VNode {
  if (!trail.restricted?.some(({ action_id }) => action_id === id)) return <a href={link('actions', id)}>{text}</a>;
  return <span>{name} is not covered by your grants.</span>;
}

function About({ trail }: { trail: Trail }): VNode {
  const { ability_id, ability_version, caller, intent, initiated_by, task_id, trace_id, created_at, approval, parent } =
    trail;
  // Steps and their undos are in the graph.
  const children = trail.children.filter(({ step }) => !step);
  return (
    <Panel title="About">
      <Facts
        rows={[
          ['Intent', intent],
          ['Asked by', who(caller)],
          ['Initiated by', initiated_by],
          ['Tenant', caller.tenant],
          ['When', <Time key="at" at={created_at} as="full" />],
          ['Expires', approval && <Time at={approval.expires_at} as="full" />],
          [
            'Ability',
            ability_id && ability_id !== PLAN_ID && (
              <>
                <IdLink page="catalog" id={ability_id} /> {ability_version}
              </>
            ),
          ],
          ['Task', task_id && <IdLink page="tasks" id={task_id} />],
          ['Trace', trace_id && <code>{trace_id}</code>],
          [
            'Part of',
            parent && (
              <>
                <span class="mono">
                  <Related trail={trail} id={parent.action_id} text={parent.action_id} />
                </span>{' '}
                ({parent.kind})
              </>
            ),
          ],
          [
            'Led to',
            children.length > 0 &&
              children.map((child) => (
                <p key={child.action_id}>
                  <Related trail={trail} id={child.action_id} text={words(child.kind)} />
                </p>
              )),
          ],
        ]}
      />
    </Panel>
  );
}
