import { describe, expect, test } from '@jest/globals';
import {
  basisOf,
  dueDelivery,
  newerStateId,
  nextAttempt,
  requestFor,
  wasEnqueued,
  whyOutdated,
} from '../../lib/delivery/lane.ts';
import { applyInputs, newLane } from '../../lib/delivery/records.ts';
import { viewLane } from '../../lib/delivery/view.ts';
import { HOUR, MINUTE } from '../../lib/platform/clock.ts';

const TYPES = {
  create: 'avi:jira:created:issue',
  edit: 'avi:jira:updated:issue',
  delete: 'avi:jira:deleted:issue',
  trash: 'avi:jira:trashed:field',
};
const NOW = 1_000_000;
const EMPTY = newLane({ pk: 'webhook', sk: 'issue:1' });
const FAILED_ONCE = { count: 1, lastAt: NOW, retriesUsed: 0 };

/** An event is named for its type and its time in Jira, such as `edit 3`. */
function eventOf(id) {
  const [type, at] = id.split(' ');
  const about = { entity: 'issue:1', elementId: '1', issueKey: 'ABC-1', issueIds: ['1'] };
  return { id, eventType: TYPES[type], at: Number(at), receivedAt: NOW, expiresAt: 9e12, ...about };
}

const step = (lane, input, now) => applyInputs(lane, [input], now);
const apply = (lane, input, now = NOW) => step(lane, input, now).lane;

function add(lane, ids, { result = 'yes', merge = 'coalesce', now = NOW } = {}) {
  const payload = { kind: 'event', merge };
  const arrivals = [ids]
    .flat()
    .map((id) => ({ event: eventOf(id), result, filterVersion: 0, payload }));
  return apply(lane, { type: 'enqueue', arrivals, forgottenThrough: lane.forgottenThrough }, now);
}

function claimOf(lane, token = 'mine', now = NOW) {
  const delivery = dueDelivery(lane, now) ?? lane.deliveries[0];
  const newId = `msg ${delivery.eventIds.join()}`;
  const request = delivery.request ?? requestFor(lane, delivery, { formatId: 'f' }, { newId, now });
  const lease = { token, until: now + MINUTE };
  return {
    type: 'claim',
    basis: basisOf(lane),
    request,
    newest: delivery.newest,
    filterVersion: 0,
    lease,
  };
}

const claim = (lane, token = 'mine', now = NOW) => apply(lane, claimOf(lane, token, now), now);
const settle = (lane, arrived, retry?) =>
  apply(lane, { type: 'settle', token: 'mine', shown: { issueKey: 'ABC-1' }, arrived, retry });
const deliver = (lane) => settle(claim(lane), 'yes');
const fail = (lane, arrived, at = NOW, failures = FAILED_ONCE) =>
  settle(claim(lane), arrived, { at, failures });
const decide = (lane, decision, index = 0) =>
  step(lane, { ...decision, target: lane.deliveries[index] }, NOW);

const queueOf = ({ deliveries }) =>
  deliveries.map(({ kind, eventIds }) => (kind === 'leave' ? 'leave' : eventIds.join(' + ')));
const whyNotFirst = (lane) => whyOutdated(lane, lane.deliveries[0], lane.deliveries[0].newest);

const WAITING = add(EMPTY, 'edit 5');
const DELIVERED = deliver(WAITING);

describe('enqueueing', () => {
  test('merges events of one type, and knows the newest', () => {
    const lane = add(WAITING, 'edit 3');
    expect(queueOf(lane)).toEqual(['edit 3 + edit 5']);
    expect(lane.deliveries[0].newest.id).toBe('edit 5');
  });

  test('merges no more than 500 events', () => {
    const lane = add(
      EMPTY,
      Array.from({ length: 501 }, (_, n) => `edit ${n}`),
    );
    expect(lane.deliveries.map(({ eventIds }) => eventIds.length)).toEqual([500, 1]);
  });

  test('ignores an event that is waiting or was delivered', () => {
    expect(add(WAITING, 'edit 5')).toBe(WAITING);
    expect(add(DELIVERED, 'edit 5')).toBe(DELIVERED);
  });

  test('admits that it may have had an event that it has forgotten', () => {
    let lane = DELIVERED;
    for (let n = 6; n < 16; n++) lane = deliver(add(lane, `edit ${n}`));
    expect(wasEnqueued(lane, eventOf('edit 15'))).toBe('yes');
    expect(wasEnqueued(lane, eventOf('edit 5'))).toBe('maybe');
    expect(wasEnqueued(lane, { ...eventOf('edit 99'), receivedAt: NOW + 1 })).toBe('no');
    const arrivals = [{ event: eventOf('edit 5'), result: 'yes', payload: {} }];
    expect(() => apply(lane, { type: 'enqueue', arrivals })).toThrow('moved on');
  });

  test('remembers an event that is only seen, and sends nothing for it', () => {
    const lane = add(EMPTY, 'edit 1', { result: 'seen' });
    expect([queueOf(lane), wasEnqueued(lane, eventOf('edit 1'))]).toEqual([[], 'yes']);
  });

  test("keeps a refused delivery's failures and wait when an edit merges in, for up to an hour", () => {
    const mergedAfter = (waitMs) => add(fail(WAITING, 'no', NOW + waitMs), 'edit 6').deliveries;
    expect(mergedAfter(MINUTE)).toMatchObject([{ at: NOW + MINUTE, failures: FAILED_ONCE }]);
    expect(mergedAfter(5 * HOUR)).toMatchObject([{ at: NOW + HOUR }]);
  });
});

describe('order', () => {
  test('sends a create, then changes, then a delete, whatever their times', () => {
    expect(queueOf(add(EMPTY, ['delete 1', 'edit 2', 'create 3']))).toEqual([
      'create 3',
      'edit 2',
      'delete 1',
    ]);
  });

  test('sends deliveries of one rank oldest first', () => {
    expect(queueOf(add(EMPTY, ['edit 2', 'edit 1'], { merge: 'never' }))).toEqual([
      'edit 1',
      'edit 2',
    ]);
  });

  test.each([
    ['is in flight', claim(WAITING)],
    ['may have landed', fail(WAITING, 'maybe')],
  ])('keeps a request that %s first, and merges nothing into it', (_state, lane) => {
    expect(queueOf(add(lane, ['create 1', 'edit 2']))).toEqual(['edit 5', 'create 1', 'edit 2']);
  });

  test('sends nothing while any delivery waits for Jira', () => {
    const lane = add(WAITING, 'edit 6', { result: 'unknown' });
    expect(nextAttempt(lane, NOW)?.waitsFor).toBe('jira');
    expect(dueDelivery(lane, NOW)).toBeUndefined();
  });

  test('sends a delivery that outran the index without waiting for later ones', () => {
    const unknown = { result: 'unknown' };
    const behind = { type: 'ask-jira', issueIds: ['1'], at: NOW, isIndexBehind: true };
    const lane = add(decide(add(EMPTY, 'edit 1', unknown), behind).lane, 'edit 2', unknown);
    const admitted = decide(lane, { type: 'admit', filterVersion: 0 }).lane;
    expect(dueDelivery(admitted, NOW)?.eventIds).toEqual(['edit 1']);
  });

  test('gives a late event the newest state that was sent', () => {
    expect(newerStateId(DELIVERED, eventOf('edit 4'))).toBe('edit 5');
    expect(newerStateId(DELIVERED, eventOf('edit 6'))).toBeUndefined();
  });

  test.each([
    ['delivered', deliver],
    ['given up', (lane) => settle(claim(lane), 'no')],
    ['skipped', (lane) => decide(lane, { type: 'skip', code: 'restricted' }).lane],
    ['dropped', (lane) => apply(lane, { type: 'drop', eventIds: ['delete 5'] })],
  ])('lets no edit follow a delete that was %s, even one stamped later', (_how, end) => {
    const deleted = end(add(EMPTY, 'delete 5'));
    for (const id of ['create 1', 'edit 4', 'edit 6'])
      expect(whyNotFirst(add(deleted, id))).toBe('deleted-since');
  });

  test('lets a newer create bring a deleted entity back', () => {
    const restored = add(deliver(add(EMPTY, 'delete 5')), 'create 6');
    expect(whyNotFirst(restored)).toBeUndefined();
    expect(whyNotFirst(add(deliver(restored), 'edit 7'))).toBeUndefined();
  });

  test('lets a removal be undone, and does not send a late one', () => {
    expect(whyNotFirst(add(DELIVERED, 'trash 4'))).toBe('superseded');
    const trashed = deliver(add(DELIVERED, 'trash 6'));
    expect(whyNotFirst(add(trashed, 'edit 4'))).toBe('deleted-since');
    expect(whyNotFirst(add(trashed, 'edit 7'))).toBeUndefined();
  });

  test("lets a schedule's next list replace the last, without its wait", () => {
    const replace = { merge: 'replace' };
    const lane = add(fail(add(EMPTY, 'edit 1', replace), 'no', NOW + HOUR), 'edit 2', replace);
    expect([nextAttempt(lane, NOW)?.at, whyNotFirst(lane)]).toEqual([NOW, 'replaced']);
  });
});

describe('a leave notice', () => {
  const left = { result: 'left' };

  test('goes only to a receiver that has the issue, or may have it', () => {
    expect(queueOf(add(EMPTY, 'edit 6', left))).toEqual([]);
    expect(queueOf(add(DELIVERED, 'edit 6', left))).toEqual(['leave']);
    expect(queueOf(add(settle(claim(WAITING), 'maybe'), 'edit 6', left))).toEqual(['leave']);
    expect(queueOf(add(deliver(add(DELIVERED, 'edit 6', left)), 'edit 7', left))).toEqual([]);
  });

  test('is dropped if a newer state was sent or is waiting', () => {
    expect(queueOf(add(DELIVERED, 'edit 4', left))).toEqual([]);
    expect(queueOf(add(add(DELIVERED, 'edit 6', left), 'edit 7'))).toEqual(['edit 7']);
  });

  test('holds back older edits and no newer ones, even if it was not needed', () => {
    const lane = add(EMPTY, 'edit 6', left);
    expect(whyNotFirst(add(lane, 'edit 5'))).toBe('left-since');
    expect(whyNotFirst(add(lane, 'edit 7'))).toBeUndefined();
  });

  test('takes the place of skipped events', () => {
    const skip = { type: 'skip', code: 'restricted', leftReason: 'restricted' };
    const { lane } = decide(add(DELIVERED, 'edit 6'), skip);
    expect(lane.deliveries).toMatchObject([{ kind: 'leave', leftReason: 'restricted' }]);
  });
});

describe('decisions', () => {
  test('a skip logs the events that it names, and keeps those that merged in since', () => {
    const skip = { type: 'skip', code: 'filtered', target: WAITING.deliveries[0] };
    const { lane, log } = step(add(WAITING, 'edit 6'), skip, NOW);
    expect(queueOf(lane)).toEqual(['edit 6']);
    expect(log).toMatchObject([{ code: 'filtered', content: { eventIds: ['edit 5'] } }]);
  });

  test("a skip's leave notice does not undo an edit that merged in since", () => {
    const secured = add(DELIVERED, 'edit 6');
    const skip = { type: 'skip', code: 'restricted', leftReason: 'restricted' };
    const lane = apply(add(secured, 'edit 7'), { ...skip, target: secured.deliveries[0] });
    expect(queueOf(lane)).toEqual(['edit 7']);
  });

  test("Jira's answer does not admit events that merged in since it was asked", () => {
    const asked = add(EMPTY, 'edit 1', { result: 'unknown' });
    const admit = { type: 'admit', filterVersion: 0, target: asked.deliveries[0] };
    expect(apply(asked, admit).deliveries[0].state).toBe('pending');
    const grown = add(asked, 'edit 2', { result: 'unknown' });
    expect(apply(grown, admit)).toBe(grown);
  });

  test('a request that may have landed survives a question to Jira', () => {
    const unconfirmed = fail(WAITING, 'maybe');
    const asking = decide(unconfirmed, { type: 'ask-jira', issueIds: ['1'], at: NOW }).lane;
    const [{ state, request }] = decide(asking, { type: 'admit', filterVersion: 1 }).lane
      .deliveries;
    expect([state, request]).toEqual(['unconfirmed', unconfirmed.deliveries[0].request]);
  });

  test('none applies to a delivery that is in flight', () => {
    const lane = claim(WAITING);
    expect(decide(lane, { type: 'skip', code: 'filtered' })).toEqual({ lane, log: [], facts: [] });
  });

  test('a delete can count on an earlier delivery that has not gone yet', () => {
    const [alone, afterEdit] = [EMPTY, WAITING].map((lane) => add(lane, 'delete 9'));
    expect(
      [alone, afterEdit].map((lane) => viewLane(lane, NOW).deliveries.at(-1).followsCopy),
    ).toEqual([false, true]);
  });
});

describe('claiming and settling', () => {
  test('only one worker gets the claim', () => {
    const lane = applyInputs(
      WAITING,
      [claimOf(WAITING, 'mine'), claimOf(WAITING, 'theirs')],
      NOW,
    ).lane;
    expect(lane.deliveries[0].lease.token).toBe('mine');
  });

  test('a claim is void if an event merged in after the request was prepared', () => {
    const grown = add(WAITING, 'edit 6');
    expect(apply(grown, claimOf(WAITING))).toBe(grown);
  });

  test('a delivery cannot be claimed before its time', () => {
    const lane = fail(WAITING, 'no', NOW + MINUTE);
    expect(claim(lane)).toBe(lane);
  });

  test('a success ends the delivery, and the receiver has the issue until its delete', () => {
    expect(DELIVERED).toMatchObject({
      deliveries: [],
      receiver: { has: 'copy', issueKey: 'ABC-1' },
    });
    expect(deliver(add(DELIVERED, 'delete 6')).receiver.has).toBe('nothing');
  });

  test('what the receiver accepted is recorded, and is in doubt once a later request may have landed', () => {
    const accepted = { formatId: 'f', state: { id: 'edit 5' } };
    const next = add(DELIVERED, 'edit 6');
    expect(fail(next, 'no').receiver).toMatchObject({ accepted });
    expect(fail(next, 'maybe').receiver).toEqual({ has: 'copy', issueKey: 'ABC-1' });
  });

  test('a decision is void if the record that it changes is not as it was read', () => {
    const waitWith = (from) => ({
      type: 'wait',
      at: NOW + 1,
      record: { name: 'x', from, to: { n: 1 } },
    });
    expect(decide(WAITING, waitWith(undefined)).lane.records).toEqual({ x: { n: 1 } });
    expect(decide(WAITING, waitWith({ n: 0 })).lane).toBe(WAITING);
  });

  test('a refused request keeps its id unless an event merges in', () => {
    const refused = fail(WAITING, 'no');
    expect(claimOf(refused).request).toEqual(claimOf(WAITING).request);
    const { deliveryId, sequence } = claimOf(add(refused, 'edit 6')).request;
    expect([deliveryId, sequence]).toEqual(['msg edit 5,edit 6', NOW + 1]);
  });

  test('a request that may have landed stays so when its repeat is refused', () => {
    expect(fail(fail(WAITING, 'maybe'), 'no').deliveries[0].state).toBe('unconfirmed');
  });

  test('a lease that runs out leaves a request that may have landed', () => {
    const lane = claim(WAITING);
    expect(dueDelivery(lane, NOW + MINUTE - 1)).toBeUndefined();
    expect(dueDelivery(lane, NOW + MINUTE)?.state).toBe('unconfirmed');
    expect(apply(lane, { type: 'workers-stopped' }).deliveries[0].state).toBe('unconfirmed');
  });

  test('a worker may settle late, but not once another has taken over', () => {
    const success = { type: 'settle', token: 'mine', arrived: 'yes' };
    expect(apply(claim(WAITING), success, NOW + HOUR).deliveries).toEqual([]);
    const taken = claim(claim(WAITING), 'theirs', NOW + HOUR);
    expect(apply(taken, success, NOW + HOUR)).toBe(taken);
  });
});

describe('what an admin or a recovery asks for', () => {
  const replayOf = (wasDelivered) => ({
    type: 'replay',
    content: { kind: 'event', eventIds: ['edit 5'], filterVersion: 0 },
    events: [eventOf('edit 5')],
    replayId: 'replay',
    wasDelivered,
  });

  test('a replay is queued once, and merges with nothing', () => {
    const { lane } = applyInputs(add(DELIVERED, 'edit 6'), [replayOf(true), replayOf(true)], NOW);
    expect(queueOf(lane)).toEqual(['edit 5', 'edit 6']);
  });

  test('a replay of a delivery that waits for its retry brings the retry forward', () => {
    const lane = apply(fail(WAITING, 'no', NOW + HOUR), replayOf(false));
    expect(lane.deliveries).toMatchObject([{ at: NOW, isRequested: true }]);
  });

  test.each([
    ['admin', true, NOW],
    ['recovery', undefined, NOW],
    ['recovery', true, NOW + HOUR],
  ])('a retry asked for by %s, with isAtFault %s, is due at %i', (askedBy, isAtFault, at) => {
    const lane = fail(WAITING, 'no', NOW + HOUR, { ...FAILED_ONCE, isAtFault });
    expect(apply(lane, { type: 'retry-now', askedBy }).deliveries[0].at).toBe(at);
  });

  test('a drop spares the request in flight', () => {
    expect(
      queueOf(
        apply(add(claim(WAITING), 'edit 6'), { type: 'drop', eventIds: ['edit 5', 'edit 6'] }),
      ),
    ).toEqual(['edit 5']);
  });
});
