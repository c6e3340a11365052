import { expect, test } from "vitest";
import { label } from "./format";

test.each([
  ["RemoteHost", "Remote host"],
  ["MaxExpandedMiB", "Max expanded MiB"],
  ["SmtpHost", "SMTP host"],
  ["SasUri", "SAS URI"],
  ["CatchUp", "Catch up"],
  ["OAuth", "OAuth"],
])("the setting %s is labelled %s", (name, expected) => {
  expect(label(name)).toBe(expected);
});
