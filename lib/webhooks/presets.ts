export const PRESETS = ['slack', 'teams', 'discord'] as const;

export type Preset = (typeof PRESETS)[number];

/** Slack takes one message a second, Teams Workflows 25 in 300 seconds, and Discord 30 a minute. */
export const presetRatePerSecond: Record<Preset, number> = { slack: 1, teams: 0.08, discord: 0.5 };

/** The chat service for which a webhook's messages are written. The `slack` destination implies one. */
export const presetOf = ({
  preset,
  slack,
}: {
  preset?: Preset;
  slack?: object;
}): Preset | undefined => (slack ? 'slack' : preset);
