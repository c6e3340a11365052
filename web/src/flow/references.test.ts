import { expect, test } from "vitest";
import { copyText, paste, readCopy } from "./clipboard";
import { writeLogic, type Draft } from "./draft";
import { catalog, draftOf, nodeIn } from "./fixtures";
import { renameConnection, renameParam } from "./references";

test("every use follows a renamed parameter, and nothing else does", () => {
  const flow = (name: string, use: string) =>
    draftOf(
      "collect filter route",
      {
        collect: {
          RemotePath: `='Params.Shop/' + ${use} + Params.Shops`,
          Pattern: "Params.Shop",
          Destination: { Dir: `=${use}` },
        },
        filter: { Condition: `Row.Params.Shop == ${use}` },
        route: { Routes: { own: `Row.shop == ${use}` } },
      },
      {
        Params: { [name]: "a", Shops: "b" },
        Instances: { north: { [name]: "n" } },
        Connections: { partner: { Password: `=Secrets[${use}]` } },
        Deadline: { By: `=${use}` },
      },
    );
  const renamed = (use: string, to: string) => writeLogic(renameParam(catalog, flow("Shop", use), "Shop", to));
  expect(renamed("Params.shop", "Store")).toEqual(writeLogic(flow("Store", "Params.Store")));
  expect(renamed("Params['Shop']", "my shop")).toEqual(writeLogic(flow("my shop", 'Params["my shop"]')));
});

test("every use follows a renamed connection", () => {
  const flow = (name: string) =>
    draftOf(
      "collect write write2",
      {
        collect: { connection: name, Destination: { Connection: name }, RemotePath: "partner" },
        write: { Connection: "=Params.Target" },
        write2: { Connection: `=Params.Kind == "partner" ? "${name}" : "other"` },
      },
      {
        Params: { Target: name, Kind: "partner" },
        Instances: { north: { Target: name } },
        Connections: { [name]: {} },
      },
    );
  expect(writeLogic(renameConnection(catalog, flow("partner"), "partner", "acme"))).toEqual(writeLogic(flow("acme")));
});

const feed = (host: string, Params = {}) =>
  draftOf(
    "collect",
    { collect: { Destination: { Connection: "partner" }, RemotePath: "=Params.Dir" } },
    { Params: { Host: host, ...Params }, Connections: { partner: { RemoteHost: "=Params.Host" }, unused: {} } },
  );

function pasted(from: Draft, into: Draft) {
  const copy = readCopy(catalog, copyText(catalog, from, new Set([nodeIn(from, "collect").key])));
  if (!copy) throw new Error("The copy cannot be read.");
  return paste(catalog, into, copy).draft;
}

test("pasted nodes bring the parameters and connections that they use", () => {
  const draft = pasted(feed("acme", { Dir: "/in", Unused: 1 }), draftOf("timer"));
  expect(draft.params).toEqual({ Host: "acme", Dir: "/in" });
  expect(draft.connections).toEqual({ partner: { RemoteHost: "=Params.Host" } });
});

test("pasted nodes keep their own partner where the flow has another of that name", () => {
  const acme = feed("acme", { Dir: "/in" });
  const draft = pasted(acme, feed("globex", { Dir: "/in" }));
  expect(draft.params).toEqual({ Host: "globex", Dir: "/in", Host2: "acme" });
  expect(draft.connections.partner2).toEqual({ RemoteHost: "=Params.Host2" });
  expect(nodeIn(draft, "collect2").settings).toEqual({
    Destination: { Connection: "partner2" },
    RemotePath: "=Params.Dir",
  });
  expect(pasted(acme, draft).connections).toEqual(draft.connections);
  expect(pasted(acme, acme).connections).toEqual(acme.connections);
});
