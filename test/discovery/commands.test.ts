import { expect, test } from 'vitest';
import { ability, searchIn } from './support.ts';

const state = { state: { type: 'string', enum: ['open', 'closed'], desc: 'Whether it is open or closed' } };
const DESK = [
  ability('desk.listTickets', 'List tickets', { input: state }),
  ability('desk.getTicket', 'Get a ticket'),
  ...Object.entries({
    createTicket: 'Create a ticket',
    editTicket: 'Edit a ticket. Only the fields that are given change.',
    deleteTicket: 'Delete a ticket',
    mergeTicket: 'Merge a ticket into another',
    createTicketComment: 'Add a comment to a ticket',
    editTicketComment: 'Edit a comment',
    deleteTicketComment: 'Delete a comment',
    createTicketFile: 'Attach a file to a ticket',
    renameQueue: 'Rename a queue',
    PostVendors: 'Creates a new vendor object.',
    PostVendorsVendor: 'Updates the specified vendor.',
    PostVendorsVendorFreeze: 'Freezes a vendor.',
  }).map(([id, description]) => ability(`desk.${id}`, description, { effect: 'write' })),
].map((one) => ({ ...one, system: 'desk' }));
const find = searchIn(DESK);

test.each([
  ['open a ticket', 'createTicket'],
  ['file a ticket', 'createTicket'],
  ['Could you please raise a ticket about the queue?', 'createTicket'],
  ['close a ticket', 'editTicket'],
  ['reopen ticket 12', 'editTicket'],
  ['rename a ticket', 'editTicket'],
  ['escalate the ticket', 'editTicket'],
  ['merge a ticket', 'mergeTicket'],
  ['get rid of a ticket', 'deleteTicket'],
  ['show a ticket', 'getTicket'],
  ['show the tickets', 'listTickets'],
  ['open tickets', 'listTickets'],
  ['which tickets are closed', 'listTickets'],
  ['comment on a ticket', 'createTicketComment'],
  ['remove a comment', 'deleteTicketComment'],
  ['set up a vendor', 'PostVendors'],
  ['rename a supplier', 'PostVendorsVendor'],
  ['freeze a vendor', 'PostVendorsVendorFreeze'],
  ['删除这条评论', 'deleteTicketComment'],
])('"%s" finds %s first', (query, id) => {
  expect(find(query)[0]).toBe(`desk.${id}`);
});

test("an author's trigger outranks what an id suggests", () => {
  const taught = ability('support.wrapUp', 'Ends a case.', { trigger: ['close a ticket'] });
  expect(searchIn([...DESK, taught])('close a ticket')[0]).toBe('support.wrapUp');
});

test('a verb alone finds nothing that lacks its word', () => {
  expect(find('raise a xylophone')).toEqual([]);
});
