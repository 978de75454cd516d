// Numbers and times as people read them.

const formatter = (options) => new Intl.DateTimeFormat(undefined, options);
const clock = formatter({ timeStyle: "short" });
const day = formatter({ month: "short", day: "numeric" });
const date = formatter({ dateStyle: "medium" });
const whole = formatter({ dateStyle: "medium", timeStyle: "medium" });

export const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 1 });

/** count(2, "file") is "2 files". */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${number(seconds)} s`;
  const [minutes, rest] = [Math.floor(seconds / 60), Math.floor(seconds % 60)];
  return minutes < 60 ? `${minutes} min ${rest} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** The time for today, else the day. Never "a minute ago", which would need a timer. */
export function when(iso) {
  const [moment, now] = [new Date(iso), new Date()];
  if (moment.toDateString() === now.toDateString()) return clock.format(moment);
  return (moment.getFullYear() === now.getFullYear() ? day : date).format(moment);
}

export const exactly = (iso) => whole.format(new Date(iso));
