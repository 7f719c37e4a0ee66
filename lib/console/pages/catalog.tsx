import type { VNode } from 'preact';
import type { AbilityPage, Explanation } from '../../contract/api/replies/search.ts';
import { visible, words } from '../format.ts';
import { usePages } from '../load.ts';
import { Page } from '../parts/page.tsx';
import { Published } from '../parts/published.tsx';
import { Empty, Loaded, More } from '../parts/states.tsx';
import { Badge, EffectBadge } from '../parts/status.tsx';
import { link, useQueryForm } from '../route.ts';
import { mayPublish, useSession } from '../session.ts';

type Listed = AbilityPage['abilities'][number];

export function Catalog({ query }: { query: URLSearchParams }): VNode {
  const { client, me } = useSession();
  const [q, scene] = [query.get('q') || undefined, query.get('scene') || undefined];
  const ownsNamespace = mayPublish(me) && !me.root;
  const [form, repeats] = useQueryForm('catalog', query);
  const pages = usePages<Listed>(`${query} ${repeats}`, async (cursor) => {
    const { abilities, next_cursor, warning } = await client.listAbilities({
      q,
      scene,
      cursor,
      explain: q ? true : undefined,
    });
    return { items: abilities, cursor: next_cursor, warning };
  });
  return (
    <Page title="Catalog">
      <form class="panel inline" {...form}>
        <input
          name="q"
          type="search"
          aria-label="What needs doing"
          placeholder="Search as an agent would: what needs doing?"
          defaultValue={q}
        />
        <input
          name="scene"
          class="short"
          aria-label="Scene"
          placeholder="Scene"
          defaultValue={scene}
          autocapitalize="off"
        />
        <button type="submit" class="primary">
          Search
        </button>
      </form>
      <Loaded from={pages}>
        {({ items, warning }) => (
          <>
            {warning && (
              <p class="muted" role="status">
                {warning}
              </p>
            )}
            {items.length === 0 && ownsNamespace && (
              <p class="muted">Your grants let you run no {q || scene ? 'ability that matches' : 'ability'}.</p>
            )}
            {items.length === 0 && !ownsNamespace && (
              <Empty title={q || scene ? 'No ability matches' : 'There are no abilities for you'}>
                The catalog shows only what your grants let you run.
              </Empty>
            )}
            <ul class="cards">
              {items.map((ability) => (
                <Tile key={ability.ability_id} ability={ability} best={items[0]?.explanation?.score} />
              ))}
            </ul>
            <More of={pages} />
          </>
        )}
      </Loaded>
      {ownsNamespace && !scene && <Published key={repeats} q={q} />}
    </Page>
  );
}

function Tile({ ability, best }: { ability: Listed; best?: number }): VNode {
  const {
    ability_id,
    description,
    effect,
    availability: { status, reason, approval },
    explanation,
  } = ability;
  return (
    <li class="panel">
      <h2>
        <a class="mono" href={link('catalog', ability_id)}>
          {ability_id}
        </a>
      </h2>
      <p class="description">{visible(description)}</p>
      <p class="badges">
        <EffectBadge effect={effect} />
        {approval !== 'never' && (
          <Badge tone="wait">{approval === 'always' ? 'Needs approval' : 'May need approval'}</Badge>
        )}
        {status !== 'available' && <Badge tone="bad">{words(reason ?? status)}</Badge>}
      </p>
      {explanation && <Score {...explanation} best={best} />}
    </li>
  );
}

function Score({ score, best, terms, exact_id, avoided, similarity }: Explanation & { best?: number }): VNode {
  const reasons = [
    exact_id && 'its exact id',
    ...terms.map(({ term, score, fields }) => `${term} ${score.toFixed(2)} (${fields.join(', ')})`),
    similarity !== undefined && `similarity ${similarity.toFixed(2)}`,
    avoided && `×${avoided.factor.toFixed(2)} for avoid_when “${avoided.phrase}”`,
  ];
  return (
    <footer class="score">
      <label>
        Score {score.toFixed(2)} <progress value={score} max={best} />
      </label>
      <details>
        <summary>Why</summary>
        <ul class="hint">{reasons.map((reason) => reason && <li key={reason}>{reason}</li>)}</ul>
      </details>
    </footer>
  );
}
