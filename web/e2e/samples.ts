// Flows that the tests of editing start from.

export const chain = `{
  "Nodes": [
    { "Id": "upload", "Type": "Upload" },
    { "Id": "read", "Type": "ReadFile" },
    { "Id": "csv", "Type": "CsvDecoder" },
    // Accounting reads this.
    { "Id": "write", "Type": "WriteRecords", "Settings": { "Path": "/out/%BASENAME%.jsonl" } }
  ],
  "Wires": [{ "From": "upload", "To": "read" }, { "From": "read", "To": "csv" }, { "From": "csv", "To": "write" }]
}
`;

/** A flow that lists a partner's folder, by way of a connection and a parameter. */
export const listing = (Port: number, Params: object) =>
  JSON.stringify({
    Params,
    Connections: { partner: { RemoteHost: "127.0.0.1", Port, UserName: "orders", Password: "in the file" } },
    Nodes: [{ Id: "list", Type: "ListFiles", Settings: { Connection: "partner", RemotePath: "=Params.Dir" } }],
  });
