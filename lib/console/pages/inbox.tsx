import type { VNode } from 'preact';
import type { ProposalView } from '../../contract/api/replies/proposals.ts';
import type { ActionView } from '../../contract/api/replies/reply.ts';
import { count, visible } from '../format.ts';
import type { Loading } from '../load.ts';
import { type Ask, Decide, useDecisions } from '../parts/decide.tsx';
import { DecisionSubject, RequestSummary } from '../parts/decision-subject.tsx';
import { Page } from '../parts/page.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge, StatusBadge, TONES } from '../parts/status.tsx';
import { Time } from '../parts/values.tsx';
import { WAITING } from '../queues.ts';
import { link, useQueryForm } from '../route.ts';
import { useSession } from '../session.ts';
import type { Waiting } from '../waiting.ts';

export function Inbox({ waiting, query }: { waiting: Loading<Waiting>; query: URLSearchParams }): VNode {
  const [form] = useQueryForm('inbox', query);
  const { me } = useSession();
  const { ask, decisions } = useDecisions(waiting.reload);
  return (
    <Page
      title="Inbox"
      aside={
        <button type="button" onClick={waiting.reload}>
          Refresh
        </button>
      }
    >
      {decisions}
      <Loaded from={waiting}>
        {({ queues, proposals, total, partial }) => (
          <>
            {total === 0 && !partial && (
              <Empty title="Nothing waits for you">Whatever needs a decision that you may make appears here.</Empty>
            )}
            {queues.map(
              ({ status, items, partial }) =>
                (items.length > 0 || partial) && (
                  <section key={status} class="stack" aria-label={WAITING[status]}>
                    <h2>
                      {WAITING[status]}{' '}
                      <span class="tally">
                        {items.length}
                        {partial && '+'}
                      </span>
                    </h2>
                    {items.map((action) => (
                      <WaitingAction key={action.action_id} action={action} ask={ask} />
                    ))}
                    {partial && <a href={link('actions', undefined, { status })}>There may be more. See them all</a>}
                  </section>
                ),
            )}
            {proposals.length > 0 && (
              <section class="stack" aria-label="Proposals">
                <h2>
                  Proposals <span class="tally">{proposals.length}</span>
                </h2>
                {proposals.map((proposal) => (
                  <Proposed key={proposal.system} {...proposal} />
                ))}
              </section>
            )}
          </>
        )}
      </Loaded>
      {me.root && (
        <form class="inline" {...form}>
          <label>
            Proposals of the namespace
            <input name="namespace" defaultValue={query.get('namespace') ?? me.namespace} />
          </label>
          <button type="submit">Show</button>
        </form>
      )}
    </Page>
  );
}

function WaitingAction({ action, ask }: { action: ActionView; ask: Ask }): VNode {
  const { action_id, ability_id, status, approval, summary } = action;
  return (
    <article class={`panel case ${TONES[status]}`}>
      <header>
        <h3>
          <a href={link('actions', action_id)}>{ability_id}</a>
        </h3>
        <StatusBadge status={status} />
      </header>
      <div class="halves">
        <div class="stack">
          <p class="lead">{visible(approval?.reason ?? summary)}</p>
          <RequestSummary action={action} />
        </div>
        <DecisionSubject action={action} />
      </div>
      <footer>
        <Decide action={action} ask={ask} />
      </footer>
    </article>
  );
}

function Proposed({ system, namespace, abilities = 0, by, at }: ProposalView): VNode {
  return (
    <article class="panel case busy">
      <header>
        <h3>{system}</h3>
        <Badge tone="busy">Proposed</Badge>
      </header>
      <div class="spread">
        <p>
          {by} proposed {count(abilities, 'ability', 'abilities')} <Time at={at} as="relative" />.
        </p>
        <a class="button" href={link('proposals', system, { namespace })}>
          Review the changes
        </a>
      </div>
    </article>
  );
}
