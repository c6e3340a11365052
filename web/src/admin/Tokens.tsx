import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { answer, api, named } from "../api/client";
import { useFlows } from "../api/live";
import { checkSession, roles, useSession } from "../api/session";
import type { Token, TokenRole } from "../api/types";
import { useReloaded } from "../api/useReloaded";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { FormDialog, Input, Labelled, type Read } from "../ui/Form";
import { dateTime } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { attempt } from "../ui/toast";
import { RoleChoice } from "./RoleChoice";

const list = () => answer(api.GET("/api/tokens"));

async function remove({ Name }: Token) {
  if (confirm(`Remove the token ${Name}? Whatever uses it is refused from now on.`))
    await answer(api.DELETE("/api/tokens/{name}", named(Name)));
}

async function setServeToken(On: boolean) {
  if (!On && !confirm("Turn the server's own token off? Whoever uses it, or has signed in with it, is locked out."))
    return;
  await answer(api.PUT("/api/serve-token", { body: { On } }));
  await checkSession();
}

function NewToken({ onMade, onClose }: { onMade: (token: Token) => void; onClose: () => void }) {
  const [Role, setRole] = useState<TokenRole>("viewer");
  const receivers = useFlows().filter((flow) => flow.Uploads.length > 0);
  const make = (read: Read) =>
    answer(
      api.POST("/api/tokens", { body: { Name: read("Name").trim(), Role, Flow: read("Flow") || undefined } }),
    ).then(onMade);
  return (
    <FormDialog title="New token" submit="Make" onSubmit={make} onClose={onClose}>
      <Input name="Name" placeholder="prometheus" autoComplete="off" />
      <RoleChoice<TokenRole> roles={[...roles, "metrics", "upload"]} chosen={Role} onChoose={setRole} />
      {Role === "upload" && (
        <Labelled label="Flow" help={receivers.length === 0 && "No flow has an Upload node."}>
          {(id) => (
            <select id={id} name="Flow" required>
              {receivers.map(({ Id }) => (
                <option key={Id}>{Id}</option>
              ))}
            </select>
          )}
        </Labelled>
      )}
    </FormDialog>
  );
}

export function Tokens() {
  const { value: tokens, error, reload } = useReloaded(list);
  const serveTokenIsOn = useSession((session) => session.Ways?.ServeToken);
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState<Token>();
  const add = (
    <button onClick={() => setMaking(true)}>
      <Plus /> New token
    </button>
  );
  return (
    <Card title="Tokens" about="For scripts, as Authorization: Bearer TOKEN." actions={add} error={error}>
      <ul className="items">
        <li>
          <strong>The server's own token</strong>
          <p className="muted">admin · {serveTokenIsOn ? "shared by everyone who has the link" : "turned off"}</p>
          <div className="row actions">
            <button onClick={() => attempt(setServeToken(!serveTokenIsOn))}>
              {serveTokenIsOn ? "Turn off" : "Turn on"}
            </button>
          </div>
        </li>
        {tokens?.map((token) => (
          <li key={token.Name}>
            <strong className="wrapped">{token.Name}</strong>
            <p className="muted wrapped">
              {token.Role}
              {token.Flow && ` to ${token.Flow}`} · made by {token.CreatedBy} on {dateTime(token.Created)}
            </p>
            <div className="row actions">
              <IconButton icon={Trash2} label="Remove" onClick={() => attempt(remove(token).then(reload))} />
            </div>
          </li>
        ))}
      </ul>
      {making && (
        <NewToken
          onMade={(token) => {
            setMade(token);
            reload();
          }}
          onClose={() => setMaking(false)}
        />
      )}
      {made && (
        <Dialog title={`The token ${made.Name}`} onClose={() => setMade(undefined)}>
          <Input
            name="Token"
            readOnly
            value={made.Text}
            onFocus={(event) => event.target.select()}
            help="Copy it now. It is never shown again."
          />
        </Dialog>
      )}
    </Card>
  );
}
