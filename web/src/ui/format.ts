export const count = (n: number) => n.toLocaleString("en");

export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n: number): string {
  if (n < 0) return "";
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

export const dateTime = (iso: string) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Says how long ago a time was or, with ahead, how long it is until then. */
export function fromNow(iso: string, now: number, ahead = false): string {
  const minutes = Math.floor((ahead ? Date.parse(iso) - now : now - Date.parse(iso)) / 60_000);
  if (minutes < 1) return ahead ? "within a minute" : "just now";
  const hours = Math.floor(minutes / 60);
  const span = hours < 1 ? `${minutes} min` : hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
  return ahead ? `in ${span}` : `${span} ago`;
}

const abbreviation = /^(Acl|Ascii|Ca|Csv|Ftp|Json|Kms|Sas|Smtp|Tls|Uri|Url|Xml)$/;

/** Turns a setting's name into a label: RemoteHost into "Remote host", and SmtpHost into "SMTP host". */
export const label = (name: string) =>
  name
    .split(/(?<=[a-z])(?=[A-Z][a-z])/)
    .map((word, index) => {
      if (abbreviation.test(word)) return word.toUpperCase();
      return index > 0 && /^.[a-z0-9]+$/.test(word) ? word.toLowerCase() : word;
    })
    .join(" ");
