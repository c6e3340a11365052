import { expect, test } from "vitest";
import { describeSchedule } from "./schedule";

test.each([
  [3_600_000, false, "While the flow is switched on, it runs every hour."],
  [5_400_000, true, "Runs when the flow is switched on, and then every 1 hour and 30 minutes."],
  [undefined, true, "Runs only when you start it."],
])("an interval of %s ms", (Milliseconds, RunOnStart, sentence) => {
  expect(describeSchedule({ Milliseconds, RunOnStart }, []).sentence).toBe(sentence);
});

test("the next times are those of the timer's zone", () => {
  const { times } = describeSchedule({ Zone: "Asia/Tokyo", RunOnStart: false }, ["2027-01-03T21:30:00Z"]);
  expect(times).toEqual([expect.stringMatching(/^Monday,? 4 January 2027 at 06:30$/)]);
});
