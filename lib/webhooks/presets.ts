export const PRESETS = ['slack', 'teams', 'discord'] as const;

export type Preset = (typeof PRESETS)[number];

/** Slack takes one message a second, Teams Workflows 25 in 300 seconds, and Discord 30 a minute. */
export const presetRatePerSecond: Record<Preset, number> = { slack: 1, teams: 0.08, discord: 0.5 };
