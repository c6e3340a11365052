import { expect, test } from "vitest";
import { inWords } from "./detail";

test.each([
  ["name=Kim Lee role=operator", "Name: Kim Lee · Role: operator"],
  ["run=r1 seq=2 dryrun=true sftp://host/a b.csv", "Run: r1 · File number: 2 · Only the plan · sftp://host/a b.csv"],
  ["on=false", "Turned off"],
  ["admins= viewers=a,b", "Admins: none · Viewers: a,b"],
  ["a.csv --since=1h constructor=x", "a.csv --since=1h · constructor=x"],
  ["", ""],
])("%j reads as %j", (detail, words) => expect(inWords(detail)).toBe(words));
