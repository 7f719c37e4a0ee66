import { inject } from '@loopback/core';
import { DefaultCrudRepository, defineModelClass, Entity, juggler, ModelDefinition } from '@loopback/repository';
import { RestApplication } from '@loopback/rest';
import { defineCrudRestController } from '@loopback/rest-crud';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../catalog/support.ts';
import { cliAt } from '../cli/support.ts';
import { useGateway } from '../e2e/support.ts';

const world = useGateway();

/** Given a record's fields, LoopBack makes the routes, the validation, the store and the OpenAPI document. */
async function startLoopBack() {
  const definition = new ModelDefinition('Book')
    .addProperty('id', { type: 'number', id: true, generated: true })
    .addProperty('title', { type: 'string', required: true })
    .addProperty('pages', { type: 'number' });
  const Book = defineModelClass(Entity, definition);
  const books = new DefaultCrudRepository(Book, new juggler.DataSource({ connector: 'memory' }));
  const app = new RestApplication({
    rest: { host: '127.0.0.1', port: 0, openApiSpec: { setServersFromRequest: true } },
  });
  const Controller = defineCrudRestController(Book, { basePath: '/books' });
  inject('books')(Controller, undefined, 0);
  app.bind('books').to(books);
  app.controller(Controller);
  await app.start();
  onTestFinished(() => app.stop());
  return { url: app.restServer.url, books };
}

test("a running LoopBack server's own document is imported, and it is read and written through", async () => {
  const { url, books } = await startLoopBack();
  const [cwd, run] = [folderWith(), cliAt(() => world.gateway)];
  const { json } = await run(`import openapi ${url}/openapi.json --system shelf --private-network --json`, { cwd });
  expect(json).toMatchObject({ abilities: 8, skipped: [], warnings: [] });
  expect((await run('apply catalog', { cwd })).code).toBe(0);
  const call = async (name, params) =>
    (await world.gateway.request('POST', '/v1/reach', { body: { ability_id: `shelf.BookController.${name}`, params } }))
      .body;

  expect(await call('create', { body: { title: 'Tides & 潮汐', pages: 90 } })).toMatchObject({ output: { id: 1 } });
  await call('create', { body: { title: 'Sand', pages: 300 } });
  expect((await call('create', { body: { pages: 1 } })).error.fields).toMatchObject([{ path: 'body.title' }]);
  const found = await call('find', { filter: { where: { pages: { lt: 100 } } } });
  expect(found.output).toEqual([{ id: 1, title: 'Tides & 潮汐', pages: 90 }]);
  expect(await call('updateById', { id: 1, body: { pages: 95 } })).toMatchObject({ status: 'succeeded' });
  expect(await call('deleteById', { id: 2 })).toMatchObject({ status: 'succeeded' });
  expect(await call('findById', { id: 2 })).toMatchObject({ status: 'failed', error: { code: 'upstream_rejected' } });
  expect(await books.find()).toMatchObject([{ id: 1, pages: 95 }]);
});
