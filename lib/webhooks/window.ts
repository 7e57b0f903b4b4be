// How long a webhook's events wait in a burst. Webhooks with the same window share their bursts.
import type { Window, WindowName } from '../due/bursts.ts';
import { SECOND } from '../platform/clock.ts';
import type { Definition } from './definition.ts';
import type { Settings } from './settings.ts';

/** A webhook's own window is named `<debounce>/<max wait>`. An empty part means the settings' value. */
export function windowNameOf({
  immediate,
  debounceSeconds,
  maxWaitSeconds,
}: Pick<Definition, 'immediate' | 'debounceSeconds' | 'maxWaitSeconds'>): WindowName {
  if (immediate) return 'immediate';
  if (debounceSeconds === undefined && maxWaitSeconds === undefined) return 'windowed';
  return `${debounceSeconds ?? ''}/${maxWaitSeconds ?? ''}`;
}

export function windowNamed(name: WindowName, settings: Settings): Window {
  if (name === 'immediate') return { windowMs: 0, maxWaitMs: 0 };
  const [debounce, maxWait] = name === 'windowed' ? [] : name.split('/');
  return {
    windowMs: Number(debounce || settings.debounceSeconds) * SECOND,
    maxWaitMs: Number(maxWait || settings.maxWaitSeconds) * SECOND,
  };
}
