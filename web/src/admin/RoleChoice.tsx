import type { TokenRole } from "../api/types";
import { Labelled } from "../ui/Form";

const rights: Record<TokenRole, string> = {
  viewer: "Sees flows and their history, but no file's content.",
  operator: "Also runs, pauses, replays, sets aside and downloads.",
  admin: "Also edits flows, secrets and accounts, and so can use every secret.",
  metrics: "Only reads /metrics.",
  upload: "Only uploads files to one flow.",
};

interface Props<Role> {
  roles: Role[];
  chosen: Role;
  onChoose: (role: Role) => void;
}

export function RoleChoice<Role extends TokenRole>({ roles, chosen, onChoose }: Props<Role>) {
  return (
    <Labelled label="Role" help={rights[chosen]}>
      {(id) => (
        <select id={id} value={chosen} onChange={(event) => onChoose(event.target.value as Role)}>
          {roles.map((role) => (
            <option key={role}>{role}</option>
          ))}
        </select>
      )}
    </Labelled>
  );
}
