// All that other folders may import from the delivery core.
export { type Abandoned, countAbandoned, dismissAbandoned, loadAbandoned } from './abandoned.ts';
export { backlogJob, sendFromBacklog } from './backlog.ts';
export { CLOSED_CIRCUIT, recordFailure } from './circuit.ts';
export { checkDestination, destinationCheckJob, resendJob } from './destination-check.ts';
export { type Claim, newDeliveryId, rowOf } from './dispatch.ts';
export { findEndpoint, heldUntil, isEnabled, openEndpoint, sendsDirectly } from './endpoint.ts';
export { enqueue, findRepeats } from './enqueue.ts';
export { burstRunner } from './fire.ts';
export { EVERY_WEBHOOK, laneCheckJob, scheduleLaneCheck, withLaneCheck } from './lane-check.ts';
export {
  type Arrival,
  type Decision,
  type Delivery,
  emptyLane,
  type Lane,
  type LaneKey,
  LEAVE,
  type NotesChange,
  outcomeOfRun,
  nextAttempt,
  step,
  unconfirmedRequestOf,
  type Waiting,
  wasEnqueued,
  willHaveIt,
} from './lane.ts';
export { LOG_CODES, LOG_STATUSES, type LogCode, type SkipCode } from './log/codes.ts';
export {
  type Content,
  type LeftReason,
  NOT_EVALUATED,
  type PreparedRequest,
} from './log/content.ts';
export {
  detailOf,
  type ListedLog,
  type LogEntry,
  type LogItem,
  logTable,
  type SentRequest,
  statusOf,
  summaryOf,
  timeOf,
  webhookIdOf,
  writeLog,
} from './log/row.ts';
export { searchLogs } from './log/search.ts';
export * from './plugins.ts';
export { laneOfLoggedRequest, type Preview, previewLane } from './preview.ts';
export { replayRows, replaySince } from './replay.ts';
export { loadStatus, type Status, updateStatus, writeStatus } from './status.ts';
export {
  BACKLOG_LISTS,
  countBacklog,
  keepLane,
  lanePages,
  LANES_PER_ROUND,
  loadBacklog,
  loadBacklogRevisions,
  loadLane,
  loadLanes,
  searchBacklog,
  unpackLane,
} from './store.ts';
export { dropBacklog, endAllLeases, retryNow, retryWhatWaitsForJira } from './upkeep.ts';
