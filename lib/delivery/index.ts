// All that other folders may import from the delivery core.
export { type Abandoned, countAbandoned, dismissAbandoned, loadAbandoned } from './abandoned.ts';
export { backlogJob, sendFromBacklog } from './backlog.ts';
export { CLOSED_CIRCUIT, recordFailure } from './circuit.ts';
export {
  checkDestination,
  checkKeptAll,
  destinationCheckJob,
  resendJob,
} from './destination-check.ts';
export { type Diverted, newDeliveryId, rowOf } from './dispatch.ts';
export { findEndpoint, heldUntil, isEnabled, openEndpoint, sendsDirectly } from './endpoint.ts';
export { type CorrectingArrival, enqueue } from './enqueue.ts';
export { burstRunner } from './fire.ts';
export {
  type BacklogQuery,
  isInEveryLane,
  laneViewPages,
  loadHeldLanes,
  loadLaneViews,
} from './inspect.ts';
export { EVERY_WEBHOOK, laneCheckJob, scheduleLaneCheck, withLaneCheck } from './lane-check.ts';
export { type Arrival, type Fact, LEAVE, type PayloadKind } from './lane.ts';
export {
  describeSkip,
  LOG_CODES,
  LOG_STATUSES,
  type LogCode,
  type LogStatus,
  type SkipCode,
} from './log/codes.ts';
export {
  type Content,
  type LeftReason,
  NOT_EVALUATED,
  type PreparedRequest,
} from './log/content.ts';
export {
  detailOf,
  type ListedLog,
  loadElementLog,
  type LogEntry,
  type LogItem,
  logTable,
  type PlaceInBatch,
  type SentRequest,
  statusOf,
  summaryOf,
  timeOf,
  webhookIdOf,
  writeLog,
} from './log/row.ts';
export { type OtherName, rowShownTo, searchLogs } from './log/search.ts';
export { updateTimeIndex } from './log/time-index.ts';
export * from './plugins.ts';
export { previewDeliveries, sampleCandidate, TOO_LARGE_TO_COPY } from './preview.ts';
export {
  type Accepted,
  type Correction,
  hasCopyAt,
  type Receiver,
  type RecordChange,
  type Records,
} from './records.ts';
export { loadLatestReplay, replayableEvents, replayRows, replaySince } from './replay.ts';
export { forgetAbandonedRow, type LaneRevision, reviseLane, rewriteLog } from './revise.ts';
export { loadStatus, type Status, updateStatus, writeStatus } from './status.ts';
export {
  BACKLOG_LISTS,
  countBacklog,
  LANES_PER_ROUND,
  loadBacklog,
  loadBacklogRevisions,
} from './store.ts';
export {
  correctReceiver,
  dropBacklog,
  endAllLeases,
  keepLanesJob,
  retryNow,
  retryWhatWaitsForJira,
} from './upkeep.ts';
export type { DeliveryInLane, DeliveryView, LaneView } from './view.ts';
