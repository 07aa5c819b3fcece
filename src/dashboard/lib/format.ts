export const DURATION_UNITS = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 } as const;

const NUMBER = new Intl.NumberFormat("en");
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const TIME = new Intl.DateTimeFormat("en", CLOCK);
const DAY_AND_TIME = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", ...CLOCK });

const FULL_TIME = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

export const formatNumber = (value: number): string => NUMBER.format(value);

export const plural = (count: number, noun: string, nouns = `${noun}s`): string =>
  `${formatNumber(count)} ${count === 1 ? noun : nouns}`;

/** The largest unit and the next one, as in "2 h 5 min". */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 10_000) return `${Math.round(ms / 100) / 10} s`;
  const units = Object.entries(DURATION_UNITS).slice(0, -1);
  const largest = units.findIndex(([, size]) => ms >= size);
  let rest = ms;
  const parts = units.slice(largest, largest + 2).flatMap(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest %= size;
    return amount ? [`${amount} ${unit}`] : [];
  });
  return parts.join(" ");
}

/** Local time, with the day unless it is today, and the year unless it is this one. */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return `${time}`;
  if (date.getFullYear() !== new Date().getFullYear()) return FULL_TIME.format(date);
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY_AND_TIME).format(date);
}

export function formatRelative(time: string): string {
  const seconds = Math.round((Date.parse(time) - Date.now()) / 1000);
  if (seconds === 0) return "now";
  const span = formatDuration(Math.abs(seconds) * 1000);
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2
    ? `${(bytes / 1024).toFixed(1)} KiB`
    : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

/** "BAD_RESPONSE" as "Bad response". */
export function sentence(word: string): string {
  const text = word.replaceAll("_", " ").toLowerCase();
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const splitList = (text: string, separator: string): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
