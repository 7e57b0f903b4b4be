// Bugs that the simulation must catch. `npm run planted-bugs` plants each in a copy of the code.
import { needsJira } from '../checks/queries.ts';
import type { HookPlan, Plan, Trouble } from '../plan.ts';
import type { Purpose } from '../purposes.ts';

export interface Bug {
  name: string;
  /** Under `lib/`. */
  file: string;
  /** Must occur exactly once. White space does not count, so reformatting does no harm. */
  find: string;
  replace: string;
  /**
   * A check that must fail under a plan that suits the bug, or a test file if seeds seldom show it.
   */
  caughtBy:
    { check: string; suits(this: void, plan: Plan): boolean } | { test: string; named?: string };
}

type Condition = (plan: Plan) => unknown;

const inSeeds =
  (...always: Condition[]) =>
  (check: string, ...conditions: Condition[]) => ({
    check,
    suits: (plan: Plan) => [...always, ...conditions].every((holds) => holds(plan)),
  });

const meets =
  (trouble: Trouble): Condition =>
  ({ troubles }) =>
    troubles[trouble];
const spares =
  (trouble: Trouble): Condition =>
  ({ troubles }) =>
    !troubles[trouble];
const hasNoAwsFaults: Condition = ({ faultRate }) => faultRate === 'none';
const hasHook =
  (wanted: (hook: HookPlan) => unknown): Condition =>
  ({ hooks }) =>
    hooks.some(wanted);
const has = (wanted: Purpose) => hasHook(({ purpose }) => purpose === wanted);
const hasRelay = (wanted: (hook: HookPlan) => unknown) =>
  hasHook((hook) => hook.purpose === 'relay' && !hook.definition.batch && wanted(hook));
const hasPlainRelay = hasRelay(({ definition }) => !definition.jql);
const hangsForAMinute = hasRelay(
  ({ receiverKind, definition }) =>
    receiverKind === 'hangs' && definition.timeoutSeconds === 60 && !definition.jql,
);
const hasFlakyJira = meets('flakyJira');
const asksJira = hasRelay(({ definition }) => needsJira(definition));
const isBusy: Condition = ({ issues, settings }) => issues <= 2 && settings.debounceSeconds <= 10;
const forcesRaces: Condition = (plan) => plan.forcesRaces;

/** Much happens in the run, and Hookwell is told of all of it. */
const isEventful: Condition = ({ edits, troubles, settings }) =>
  edits >= 17 && !troubles.lostWebhooks && settings.debounceSeconds < 60;

const delivery = inSeeds(has('relay'), isEventful, spares('edits'), spares('restrictions'));
const mirror = inSeeds(has('mirror'), spares('longOutage'));
const restrictions = inSeeds(
  meets('restrictions'),
  isEventful,
  hasHook(
    ({ definition }) => !definition.includeRestricted && definition.events?.includes('comment'),
  ),
);
const outage = inSeeds(hasPlainRelay, meets('longOutage'), spares('restrictions'));
const alerts = inSeeds(
  hasHook(({ purpose, definition }) => purpose === 'alert' && !needsJira(definition)),
  isEventful,
  isBusy,
  spares('edits'),
);
const LANE_TEST = { test: 'test/delivery/lane.test.ts' };

const bugsIn = (file: string, ...bugs: [string, string, string, Bug['caughtBy']][]): Bug[] =>
  bugs.map(([name, find, replace, caughtBy]) => ({ name, file, find, replace, caughtBy }));

const RACES_AND_TIMING = [
  bugsIn(
    'due/claim.ts',
    [
      'Finishing a row ignores its version',
      '`${IS_MINE} AND #version = #processingVersion`',
      'IS_MINE',
      delivery('nothingIsLost', hasPlainRelay, forcesRaces),
    ],
    [
      "Any claim's token will do",
      "'#token = :token';",
      "'(attribute_exists(#token) OR #token = :token)';",
      delivery('nothingIsLost', hasPlainRelay, forcesRaces),
    ],
    [
      'A lease is never renewed',
      'rows.map((row) => renew(host, row))',
      '[]',
      delivery('keepsItsLeases', hasNoAwsFaults, hangsForAMinute),
    ],
  ),
  bugsIn('due/row.ts', [
    'An edit does not restart the window',
    '(arrivals.at(-1) as number) + windowMs',
    '(arrivals[0] as number) + windowMs',
    delivery(
      'neverEarly',
      hasPlainRelay,
      hasNoAwsFaults,
      ({ settings }) => settings.debounceSeconds > 2,
    ),
  ]),
  bugsIn('due/sweep.ts', [
    'The sweep waits five minutes for a lost timer',
    'LOST_AFTER_MS = 5 * SECOND',
    'LOST_AFTER_MS = 300 * SECOND',
    { test: 'test/simulation/crash-recovery.test.ts', named: 'its lost timer' },
  ]),
  bugsIn(
    'delivery/store.ts',
    [
      'A lane is written whatever its revision',
      "'#revision = :previous'",
      "'#revision >= :previous'",
      delivery('nothingIsLost', hasPlainRelay, forcesRaces),
    ],
    [
      'A backlog entry is written whatever its revision',
      'OR #revision <= :revision`',
      'OR #revision <= :revision OR #revision > :revision`',
      delivery(
        'drains|nothingIsLost',
        forcesRaces,
        isBusy,
        hasRelay(({ definition }) => definition.ratePerSecond && !definition.jql),
      ),
    ],
  ),
  bugsIn('delivery/lane-check.ts', [
    'A search or a replay writes lanes with no row to find them by',
    'if (entities.length === 0) return;',
    'return void (await write());',
    mirror(
      'drains|endsEqualToJira|explainIsTrue',
      forcesRaces,
      meets('lostWebhooks'),
      spares('edits'),
    ),
  ]),
  bugsIn('delivery/fire.ts', [
    'A row waits for its slowest receiver',
    'webhooksById.size > 1 ?',
    'false ?',
    { test: 'test/delivery/outages.slow.ts' },
  ]),
  bugsIn('features/ingest/intake.ts', [
    'A stored event counts as queued',
    'names.filter((_, index) => !queued[index])',
    '[]',
    delivery(
      'nothingIsLost',
      hasPlainRelay,
      ({ faults, faultShare }) =>
        faults.includes('throttle') && faults.includes('crash') && faultShare > 0.02,
    ),
  ]),
  bugsIn('events/store.ts', [
    'Events are folded in order of arrival',
    '?? []).sort(byPosition)',
    '?? [])',
    delivery(
      'burstsFold',
      hasPlainRelay,
      ({ post, settings }) => post.late > 0.1 && settings.debounceSeconds > 2,
    ),
  ]),
  bugsIn('delivery/rate-limit.ts', [
    'A first attempt uses a slot that has passed',
    'isBooked && host.clock.now() <= now + SLOT_MS',
    'isBooked',
    { test: 'test/delivery/rate-limit.test.ts' },
  ]),
  bugsIn('delivery/backlog.ts', [
    "A round forgets the last round's requests",
    'await endRound(host, endpoint, lastRequestAt);',
    'await endRound(host, endpoint, 0);',
    delivery(
      'keepsTheRate',
      hasRelay(({ definition }) => definition.ratePerSecond === 0.2),
    ),
  ]),
];

const FILTERS = [
  bugsIn('payloads/ask-jira.ts', [
    'An issue out of sight counts as no match',
    "if (has('hidden'))",
    'if (false)',
    delivery('noFalseNoMatch', asksJira, ({ settings }) => settings.debounceSeconds >= 25),
  ]),
  bugsIn('webhooks/filter.ts', [
    'What only Jira can evaluate counts as a match',
    "case 'unknown': return matched;",
    "case 'unknown': return 'yes';",
    delivery('obeysFilters', asksJira),
  ]),
  bugsIn('jira/http.ts', [
    'A refused token goes unnoticed',
    'function refusesToken({ status, headers, body }: Reply): boolean {',
    '$& return false;',
    restrictions('noFalseNoMatch', hasFlakyJira, hasNoAwsFaults),
  ]),
];

const ORDER = [
  bugsIn(
    'delivery/lane.ts',
    [
      'A lane forgets the events that it has had',
      '...recentEventIds.flatMap(([, ids]) => ids),',
      '',
      delivery('repeatsAreRecognisable', hasPlainRelay, ({ post }) => post.twice),
    ],
    [
      'A request that timed out counts as not sent',
      "input.arrived === 'no' && delivery.wasUnconfirmed ? 'maybe' : input.arrived",
      "input.arrived === 'yes' ? 'yes' : 'no'",
      delivery(
        'repeatsAreRecognisable',
        isBusy,
        hasRelay(({ receiverKind }) => receiverKind === 'hangs'),
      ),
    ],
    [
      'A late event carries its own older state',
      '? floor.id : undefined',
      '? undefined : undefined',
      delivery('neverBackInTime', hasPlainRelay, isBusy, ({ post }) => post.late > 0.1),
    ],
    [
      'A delete leaves no tombstone',
      "isOlder || editsTheDeleted ? 'deleted-since' : undefined",
      'undefined',
      delivery('neverBackInTime', hasPlainRelay, isBusy, ({ post }) => post.late > 0.1),
    ],
    [
      'A leave notice goes to a receiver that never had the issue',
      '!isBack && (receiverHasIt || first.replayId)',
      '!isBack',
      delivery(
        'obeysFilters',
        hasNoAwsFaults,
        hasRelay(({ definition }) => definition.notifyOnLeave && definition.jql),
      ),
    ],
    [
      'A request that may have landed does not go first',
      'Number(Boolean(unconfirmedRequestOf(b))) - Number(Boolean(unconfirmedRequestOf(a))) ||',
      '',
      LANE_TEST,
    ],
    [
      'Creates, changes and deletes go in any order',
      'rankOf(a.eventType) - rankOf(b.eventType) ||',
      '',
      LANE_TEST,
    ],
    [
      'Deliveries of one rank go in order of arrival',
      'byPosition(a.newest, b.newest);',
      '0;',
      LANE_TEST,
    ],
    [
      'A lane does not wait for Jira as a whole',
      'askTimes.length > 0 && !goesAhead',
      "first.state === 'awaiting-filter'",
      LANE_TEST,
    ],
    [
      'An edit stamped after a delete undoes it',
      'isOlder || editsTheDeleted',
      'isOlder',
      LANE_TEST,
    ],
    [
      'An older edit follows a leave notice',
      "isOlder ? 'left-since' : undefined",
      'undefined',
      LANE_TEST,
    ],
    [
      'A leave notice follows a newer state',
      'position && isBehind(first.newest, position)',
      'false',
      LANE_TEST,
    ],
    [
      'A late removal follows a newer state',
      "phase === 'remove' && highWaterMark &&",
      'false &&',
      LANE_TEST,
    ],
  ),
];

const REPEATS_TEST = { test: 'test/delivery/what-may-leave.test.ts', named: 'may have landed' };

const WHAT_MAY_LEAVE = [
  bugsIn(
    'events/restrictions.ts',
    [
      'A security level is not learnt from events',
      '(isSecured || liftsSecurityLevel(body))',
      'false',
      restrictions('keepsSecrets', hasNoAwsFaults),
    ],
    [
      'A deleted comment is not remembered',
      'event.eventType === COMMENT_DELETED',
      'false',
      inSeeds(
        meets('restrictions'),
        isEventful,
        hasNoAwsFaults,
        spares('edits'),
        meets('disabling'),
        hasRelay(({ definition: { includeRestricted, jql } }) => !includeRestricted && !jql),
      )(
        'keepsSecrets',
        ({ deployment, issues, serviceDesk }) =>
          deployment === 'datacenter' && issues <= 2 && !serviceDesk,
      ),
    ],
  ),
  bugsIn(
    'payloads/visibility.ts',
    [
      'An old answer from Jira serves a new event',
      'check.servesUntil >= Math.max(receivedAt, answersSince)',
      'true',
      { test: 'test/delivery/late-news.test.ts' },
    ],
    [
      "A service desk's unmarked comment counts as public",
      'Boolean(commentOrWorklog?.mayBeInternal && isServiceDesk)',
      'false',
      restrictions(
        'keepsSecrets',
        ({ deployment, serviceDesk }) => deployment === 'datacenter' && serviceDesk,
      ),
    ],
  ),
  bugsIn('payloads/event-checks.ts', [
    'An edited filter is not evaluated again',
    'delivery.filterVersion >= webhook.filterVersion',
    'true',
    inSeeds(
      hasPlainRelay,
      meets('edits'),
      meets('disabling'),
      hasNoAwsFaults,
    )('obeysFilters', ({ edits, settings }) => edits > 17 && settings.debounceSeconds >= 25),
  ]),
  bugsIn('payloads/what-may-leave.ts', [
    'A request is repeated to a new URL',
    'earlier.destinationVersion === webhook.destinationVersion',
    'true',
    REPEATS_TEST,
  ]),
  bugsIn('payloads/what-may-leave.ts', [
    'A request is repeated whatever is now forbidden',
    'const before = inputsOf(source.request);',
    'return true; $&',
    REPEATS_TEST,
  ]),
  bugsIn('payloads/redaction.ts', [
    'A body has every field, whatever the webhook names',
    'wanted.has(canonicalField(id))',
    'true',
    inSeeds(hasRelay(({ definition }) => definition.fields && !definition.jql))('obeysEdits'),
  ]),
  bugsIn('delivery/endpoint.ts', [
    'A round does not notice an edit',
    'webhooksById.get(id)?.etag === etag &&',
    '',
    { test: 'test/delivery/late-news.test.ts' },
  ]),
];

const OUTAGES = [
  bugsIn(
    'delivery/circuit.ts',
    [
      'Any refusal uses a retry',
      "? 'receiver' : 'unknown';",
      "? 'receiver' : 'delivery';",
      outage('outagesHeal|givesUpOnlyOnEvidence'),
    ],
    [
      'A delivery in doubt waits over five minutes',
      'Math.min(waitMs(count), LONGEST_WAIT_IN_DOUBT_MS)',
      '6 * waitMs(count)',
      outage('outagesHeal', ({ issues, poisonShare }) => issues === 1 && !poisonShare),
    ],
  ),
  bugsIn('delivery/endpoint.ts', [
    'Retry-After is ignored',
    'Math.max(probeAt, retryAfter,',
    'Math.max(Math.min(probeAt, retryAfter / 2),',
    delivery(
      'waitsWhenAsked',
      hasNoAwsFaults,
      hasRelay(({ receiverKind }) => receiverKind === 'asksToWait'),
    ),
  ]),
];

const FEATURES = [
  bugsIn('webhooks/webhook.ts', [
    'A script is given restricted content unasked',
    'privacy: { fields, includeRestricted,',
    'privacy: { fields, includeRestricted: includeRestricted || Boolean(stored.script),',
    restrictions(
      'keepsSecrets',
      hasHook(({ definition }) => definition.script && !definition.includeRestricted),
    ),
  ]),
  bugsIn('features/take-back/job.ts', [
    'Only one message is taken back',
    '...(await loadMessagesShowing(host, subject)),',
    '...(await loadMessagesShowing(host, subject)).slice(0, 1),',
    restrictions(
      'takesBack',
      isBusy,
      spares('edits'),
      hasHook(({ definition }) => definition.slack && !definition.includeRestricted),
    ),
  ]),
  bugsIn('features/scripts/destination.ts', [
    'A script that throws counts as delivered',
    'if (ok)',
    'if (true)',
    inSeeds(
      hasHook(({ purpose, receiverKind }) => purpose === 'script' && receiverKind === 'refuses'),
    )('logIsTrue'),
  ]),
  bugsIn('features/schedules/gather.ts', [
    'A list leaves out secured issues, even with includeRestricted',
    'webhook.privacy.includeRestricted || !isSecuredIssue(each)',
    '!isSecuredIssue(each)',
    inSeeds(
      meets('restrictions'),
      hasHook(({ definition }) => definition.schedule && definition.includeRestricted),
    )('listsAreTrue'),
  ]),
  bugsIn('events/event.ts', [
    'An issue id means the same issue on every site',
    'entity: siteKey(site, named.entity),',
    'entity: named.entity,',
    inSeeds(
      meets('secondSite'),
      ({ issues, settings }) => issues === 1 && settings.debounceSeconds >= 25,
    )('sitesStayApart|explainIsTrue|nothingIsLost', hasPlainRelay),
  ]),
  bugsIn('admin/explain/outcome.ts', [
    'Explain takes a failed attempt for a success',
    "rows.find(({ item }) => statusOf(item) === 'success');",
    "rows.findLast(({ item }) => statusOf(item) !== 'skipped');",
    delivery(
      'explainIsTrue',
      hasHook(({ receiverKind }) => receiverKind === 'refuses'),
    ),
  ]),
  bugsIn('features/mirror/extra.ts', [
    'A project that the token cannot browse counts as deleted',
    "? 'gone' : access;",
    "? 'gone' : 'browsable';",
    mirror(
      'endsEqualToJira',
      ({ issues }) => issues === 10,
      spares('edits'),
      hasHook(({ definition }) => definition.mirror && !definition.jql?.includes('ABC')),
    ),
  ]),
  bugsIn('features/alerts/membership.ts', [
    'An issue that has left the filter cannot enter it again',
    'if (!first.wasIn && endsInside(burst)) {',
    'if (periods.length === 0 && !first.wasIn && endsInside(burst)) {',
    alerts(
      'announcesEachEntry',
      spares('restrictions'),
      ({ reclassifyShare }) => reclassifyShare > 0.7,
    ),
  ]),
];

const MIRRORS_AND_ALERTS = [
  bugsIn(
    'features/mirror/extra.ts',
    [
      'A secured issue that the token cannot see counts as deleted',
      ' || secured.has(id))',
      ')',
      mirror(
        'noFalseNoMatch',
        spares('edits'),
        hasHook(({ definition }) => definition.mirror && definition.includeRestricted),
      ),
    ],
    [
      'A verification does not count what it could not see',
      "if (verdict.kind === 'stays') return;",
      "if (verdict.kind === 'stays' || verdict.kind === 'hidden') return;",
      mirror('cleanMeansEqual', spares('edits'), meets('moves'), ({ issues }) => issues === 4),
    ],
  ),
  bugsIn('webhooks/webhook.ts', [
    'A pager is taken for a mirror',
    'if (stored.mirror) {',
    'if (stored.mirror || (stored.notifyOnLeave && stored.reconcileSeconds)) {',
    inSeeds(hasHook(({ definition }) => definition.notifyOnLeave && definition.reconcileSeconds))(
      'sendsNoOldIssues',
    ),
  ]),
  bugsIn('features/alerts/evidence.ts', [
    'To open a secured issue is no entry',
    "source.kind === 'entries' && !privacy.includeRestricted;",
    'false;',
    alerts(
      'announcesEachEntry',
      meets('restrictions'),
      spares('edits'),
      hasHook(({ definition }) => definition.on && !definition.includeRestricted),
    ),
  ]),
  bugsIn('features/alerts/when-to-send.ts', [
    'An escalation waits half of its time',
    '? source.afterMs : 0',
    '? source.afterMs / 2 : 0',
    inSeeds(has('escalation'), spares('edits'))('announcesOnlyEntries'),
  ]),
];

const LIVENESS = [
  bugsIn('delivery/circuit.ts', [
    'An open circuit puts its backlog off for a day',
    'const intervalMs = settings.probeSeconds * SECOND;',
    'const intervalMs = 24 * HOUR;',
    delivery(
      'drains',
      hasHook(({ receiverKind }) => receiverKind === 'flaps'),
    ),
  ]),
  bugsIn('delivery/lane.ts', [
    'A skip puts off the other events of its delivery',
    '{ ...withoutRequest(delivery), eventIds: remaining }',
    "{ ...inState(delivery, delivery.state === 'awaiting-filter' ? { ...delivery, request: undefined } : { state: 'pending', at: now + 240_000 }), eventIds: remaining }",
    restrictions('neverStarved', hasNoAwsFaults, spares('edits'), spares('flakyJira')),
  ]),
];

const NARROW_CASE = { test: 'test/simulation/narrow-cases.test.ts' };

const beneath = inSeeds(({ silentChanges }) => silentChanges);
const keepsLists = hasHook(({ definition }) => definition.events?.includes('worklog'));
const CHANGES_TEST = { test: 'test/mirror/changes.test.ts' };
const MOVES_TEST = { test: 'test/mirror/moves.test.ts' };
const LISTS_TEST = { test: 'test/mirror/lists.test.ts' };

const BENEATH_A_MIRROR = [
  bugsIn('events/repair-requests.ts', [
    "Jira's event about a sprint or a user starts no repair",
    'if (subject)',
    'if (false)',
    beneath('endsEqualToJira', spares('lostWebhooks'), spares('edits')),
  ]),
  bugsIn('features/mirror/fingerprint.ts', [
    "A fingerprint leaves out a user's name",
    "['accountId', 'displayName', 'active']",
    "['accountId']",
    beneath('cleanMeansEqual', keepsLists, ({ deployment }) => deployment === 'cloud'),
  ]),
  bugsIn('features/mirror/differences.ts', [
    'The content of a comment or a worklog is not compared',
    "isSameContent(accepted.fingerprint, fingerprint) ? undefined : 'stale'",
    'undefined',
    beneath('cleanMeansEqual', keepsLists),
  ]),
  bugsIn(
    'features/mirror/extra.ts',
    [
      'A comment or a worklog that Jira no longer lists stays',
      "? { kind: 'hidden' } : certainly('not-found');",
      "? { kind: 'hidden' } : { kind: 'stays' };",
      { ...LISTS_TEST, named: 'can be repaired and removed' },
    ],
    [
      'An archived issue stays',
      "answer.isArchived ? certainly('not-found')",
      "answer.isArchived ? { kind: 'stays' }",
      beneath('cleanMeansEqual', ({ issues }) => issues > 2),
    ],
  ),
  bugsIn('delivery/records.ts', [
    'A receiver that was left with a copy is forgotten',
    'others.length > 0 ? others : undefined',
    'undefined',
    MOVES_TEST,
  ]),
  bugsIn('features/mirror/verify.ts', [
    "A verification passes over an earlier site's rows",
    '!run.hasForeignRows &&',
    '',
    MOVES_TEST,
  ]),
  bugsIn('delivery/destination-check.ts', [
    'A verification trusts a bus whose losses have not been sent again',
    '&& resentThrough >= lostThrough',
    '',
    { test: 'test/destinations/deleted-bus.test.ts' },
  ]),
  bugsIn('events/event.ts', [
    'A late webhook undoes a repair that has the same updated',
    '!a.searched && a.at < (b.readAt ?? 0)',
    'false',
    CHANGES_TEST,
  ]),
  bugsIn('features/mirror/follow-ups.ts', [
    'An issue that enters a mirror does not bring its comments',
    'enters || (goes && hasLists)',
    'goes && hasLists',
    LISTS_TEST,
  ]),
];

const MEMBERSHIP = { test: 'test/alerts/membership.test.ts' };

const CONTENT_TEST = { test: 'test/mirror/content.test.ts' };

const NARROW_CASES = [
  bugsIn('features/ingest/intake.ts', [
    'An exit with no changelog item does not reach its alert',
    'changedAlertIds.includes(webhook.id)',
    'false',
    MEMBERSHIP,
  ]),
  bugsIn('features/mirror/extra.ts', [
    'A verification removes an issue whose own events are waiting',
    ' || isInBurst(host, webhookId, entity)',
    '',
    NARROW_CASE,
  ]),
  bugsIn(
    'features/mirror/differences.ts',
    [
      'What an earlier destination accepted counts for the present one',
      'isElsewhere ? undefined : receiver',
      'receiver',
      CONTENT_TEST,
    ],
    [
      'A verification compares only update times',
      'isSameContent(copy.accepted.fingerprint, fingerprint)',
      'true',
      CONTENT_TEST,
    ],
  ),
  bugsIn('events/event.ts', [
    "A short request from Automation outranks Jira's state",
    'if (a.readAt || b.readAt)',
    'if (false)',
    CONTENT_TEST,
  ]),
  bugsIn('delivery/circuit.ts', [
    'A late reply is evidence against a delivery that failed meanwhile',
    '{ acceptedAt: startedAt }',
    '{ acceptedAt: host.clock.now() }',
    NARROW_CASE,
  ]),
  bugsIn('payloads/what-may-leave.ts', [
    'A request is repeated with a state that may no longer be sent',
    '&& earlier.stateId === permission.stateId',
    '',
    NARROW_CASE,
  ]),
  bugsIn('features/alerts/membership.ts', [
    "What was recorded under an alert's old filter counts for the new one",
    'alert?.filterId === filterIdOf(webhook) ?',
    'alert ?',
    NARROW_CASE,
  ]),
];

const teams = inSeeds(
  (plan) => plan.teams,
  isEventful,
  ({ reclassifyShare }) => reclassifyShare > 0.5,
);
const inTeam = (wanted: (hook: HookPlan) => unknown) =>
  hasHook((hook) => hook.definition.team && wanted(hook));
const sendsWholeIssues = inTeam(
  ({ purpose, definition }) => purpose === 'relay' && !definition.fields && !definition.bounds?.jql,
);

const TEAMS = [
  bugsIn(
    'payloads/other-projects.ts',
    [
      "A team is shown another project's linked issue",
      'if (isIssue(value) && !isTeams(value))',
      'if (isIssue(value) && !isTeams(value) && !value.fields)',
      teams(
        'staysInItsTeam',
        sendsWholeIssues,
        inTeam(({ definition }) => definition.includeRestricted),
        ({ issues }) => issues > 2,
      ),
    ],
    [
      "A move into a team has the other project's values",
      "if (!crosses('from')) return kept;",
      'return kept;',
      teams('staysInItsTeam', sendsWholeIssues),
    ],
  ),
  bugsIn('payloads/event-checks.ts', [
    'A team is sent what was waiting when an issue moved out',
    "answers[index] === 'no' || hasLeft(event)",
    "answers[index] === 'no'",
    teams('staysInItsTeam', sendsWholeIssues, ({ settings }) => settings.debounceSeconds >= 10),
  ]),
  bugsIn('events/restrictions.ts', [
    "A team's Slack messages stay when an issue moves out",
    "if (saved) await takeBack(host, site, issueEntity(id), 'moved');",
    '',
    teams(
      'staysInItsTeam',
      inTeam(({ purpose }) => purpose === 'bot'),
      spares('edits'),
    ),
  ]),
  bugsIn('jira/jql/projects.ts', [
    "An OR in a team's JQL reaches outside its projects",
    '`${bound} AND (${filter.condition})`',
    '`${bound} AND ${filter.condition}`',
    { test: 'test/teams/searches.test.ts' },
  ]),
  bugsIn('webhooks/webhook.ts', [
    "A team's loss of a project is not applied to what Jira has admitted",
    '(stored.filterVersion ?? 0) + (bounds?.version ?? 0)',
    'stored.filterVersion ?? 0',
    { test: 'test/teams/events.test.ts' },
  ]),
];

const catchUp = inSeeds(meets('catchUp'), hasPlainRelay, spares('longOutage'), spares('edits'));
const losesSome: Condition = ({ post }) => post.lost > 0.2;
const catchUpTest = (file: string, named: string) => ({
  test: `test/catch-up/${file}.test.ts`,
  named,
});

const CATCH_UP = [
  bugsIn(
    'features/catch-up/progress.ts',
    [
      "Catch-up's searches do not overlap",
      'cursor - Math.max(0, ...due.map(({ backMs }) => backMs))',
      'cursor',
      catchUpTest('reconcile-seconds', 'minutes late'),
    ],
    [
      'Catch-up brings old events from under a wider jql',
      'Math.max(progress.floor, progress.through)',
      'progress.floor',
      catchUpTest('limits', 'a wider one'),
    ],
  ),
  bugsIn('features/catch-up/history-events.ts', [
    'Catch-up recovers only the last change',
    'entry.at < from || !isChange(entry)',
    '$& || index < history.length - 1',
    catchUp('nothingIsLost', losesSome),
  ]),
  bugsIn('features/catch-up/lost-events.ts', [
    'Catch-up recovers events that arrived',
    'candidate.isDue && !pairs.has(candidate)',
    'candidate.isDue',
    catchUp('repeatsAreRecognisable'),
  ]),
  bugsIn('jira/occurrence.ts', [
    'A change is known by its id alone',
    'if (a.items && b.items) return a.items === b.items;',
    'if (a.items && b.items) return false;',
    catchUp('repeatsAreRecognisable', ({ unconfirmed }) => !unconfirmed.historyIdsMatch),
  ]),
  bugsIn(
    'features/ingest/recovery.ts',
    [
      'Catch-up and a late webhook both send an event',
      "given.has(id) ? 'already-recovered' : undefined",
      'undefined',
      catchUp('repeatsAreRecognisable', ({ post }) => post.late > 0.2),
    ],
    [
      'A late webhook goes to nobody once it has been recovered',
      "given.has(id) ? 'already-recovered' : undefined",
      "'already-recovered'",
      catchUpTest('recovery', 'not given it'),
    ],
  ),
  bugsIn('features/ingest/claims.ts', [
    'Catch-up ignores a webhook that is arriving',
    '!hasClaim && findRival(occurrence, arriving)',
    'false',
    catchUpTest('recovery', 'races its recovery'),
  ]),
  bugsIn(
    'webhooks/catch-up.ts',
    [
      'Catch-up sends events from before it was turned on',
      'Math.max(turnedOnAt, subscribedAt,',
      'Math.max(subscribedAt,',
      catchUpTest('limits', 'before catch-up was turned on'),
    ],
    [
      'Catch-up sends events from before a filter was saved',
      'Math.max(turnedOnAt, subscribedAt,',
      'Math.max(turnedOnAt,',
      catchUpTest('limits', 'an edit of'),
    ],
  ),
  bugsIn(
    'features/catch-up/arrivals.ts',
    [
      'Catch-up brings back an event that an admin deleted',
      "kind === 'rejected' ? [] : eventIds",
      "kind === 'stored' ? eventIds : []",
      catchUpTest('limits', 'an admin then deleted'),
    ],
    [
      'Catch-up brings back an event that a filter rejected',
      '...receipts.flatMap(rejectedIn)',
      '',
      catchUpTest('limits', 'a filter rejected'),
    ],
  ),
  bugsIn('features/catch-up/check-page.ts', [
    'Catch-up brings back an event that was erased',
    '!erased.has(each)',
    'true',
    { test: 'test/erasure/catch-up.test.ts', named: 'cloud.*however long' },
  ]),
  bugsIn('payloads/visibility.ts', [
    'Catch-up sends what happened while an issue was secured',
    'hadSecurityLevel(changesSince({ ...event, body }))',
    'false',
    catchUp('recoversOnce', losesSome, meets('restrictions'), isBusy),
  ]),
  bugsIn('webhooks/filter.ts', [
    'Catch-up sends what happened outside a filter',
    'changesSince(event).length > 0',
    'false',
    inSeeds(
      meets('catchUp'),
      losesSome,
      isBusy,
    )(
      'obeysFilters',
      hasRelay(({ definition }) => definition.jql && !needsJira(definition)),
    ),
  ]),
];

export const BUGS: Bug[] = [
  RACES_AND_TIMING,
  FILTERS,
  ORDER,
  WHAT_MAY_LEAVE,
  OUTAGES,
  FEATURES,
  MIRRORS_AND_ALERTS,
  BENEATH_A_MIRROR,
  TEAMS,
  CATCH_UP,
  LIVENESS,
  NARROW_CASES,
].flat(2);

/**
 * The file's text with the bug in it. Throws if the code has changed so that the patch does not
 * fit.
 */
export function withBug(source: string, { name, file, find, replace }: Bug): string {
  const pattern = find
    .split(/\s+/)
    .map((word) => RegExp.escape(word))
    .join('\\s*');
  const count = source.match(new RegExp(pattern, 'g'))?.length ?? 0;
  if (count !== 1)
    throw new Error(`"${name}" needs "${find}" once in lib/${file}, and found it ${count} times`);
  return source.replace(new RegExp(pattern), replace);
}
