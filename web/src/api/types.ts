import type { components } from "./schema";

type Schemas = components["schemas"];

export type Batch = Schemas["Batch"];
export type Catalog = Schemas["Catalog"];
export type ConnectionCheck = Schemas["ConnectionCheck"];
export type Entry = Schemas["Entry"];
export type FileTrail = Schemas["FileTrail"];
export type FlowDocument = Schemas["FlowDocument"];
export type FlowFile = Schemas["FlowFile"];
export type FlowStatus = Schemas["FlowStatus"];
export type HostKey = Schemas["HostKey"];
export type NodeLive = Schemas["NodeLive"];
export type NodeType = Schemas["NodeType"];
export type Pin = Schemas["Pin"];
export type Problem = Schemas["Problem"];
export type Run = Schemas["Run"];
export type Server = Schemas["Server"];
export type Setting = Schemas["Setting"];
export type Table = Schemas["Table"];
export type TestResult = Schemas["TestResult"];
export type Totals = Schemas["Totals"];
export type Validation = Schemas["Validation"];
export type WirePreview = Schemas["WirePreview"];
export type Word = Schemas["Word"];
export type FileRecord = Schemas["File"];
export type FlowEvent = Schemas["Event"];
export type Sample = Schemas["TestRequest"]["Upload"];
