// The audit log keeps what a request or a command was given as name=value, which suits grep. This is it in words.

const labels: Record<string, string> = {
  admins: "Admins",
  alert: "Alert",
  commit: "Commit",
  file: "File",
  issuer: "Issuer",
  name: "Name",
  node: "Node",
  operators: "Operators",
  role: "Role",
  run: "Run",
  seq: "File number",
  since: "Since",
  to: "New name",
  until: "Until",
  version: "Version",
  viewers: "Viewers",
};

const phrases: Record<string, string> = {
  "abort=true": "At once",
  "confirmed=true": "Confirmed after a warning",
  "dryrun=true": "Only the plan",
  "on=false": "Turned off",
  "on=true": "Turned on",
  "replace=true": "In place of what was there",
  "undo=true": "Undone",
};

/** A name=value, whose value may have spaces, or the address of a file. */
const partStart = / (?=[a-z]+=|[a-z\d]+:\/)/;

export const inWords = (detail: string) =>
  detail
    .split(partStart)
    .map((part) => {
      const [, name = "", value] = /^([a-z]+)=(.*)$/s.exec(part) ?? [];
      if (Object.hasOwn(phrases, part)) return phrases[part];
      return Object.hasOwn(labels, name) ? `${labels[name]}: ${value || "none"}` : part;
    })
    .join(" · ");
