export const ranges = { hour: "1 hour", day: "24 hours", week: "7 days", month: "30 days" };

export type Range = keyof typeof ranges;
