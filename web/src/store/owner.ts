import { createContext } from "react";
import type { FlowNode } from "../flow/draft";

/** Whose settings a form shows. */
export interface Owner {
  node?: FlowNode;
  connection?: string;
  /** The node's setting that holds the location, if it is not the node's own. */
  setting?: string;
}

export const OwnerContext = createContext<Owner>({});

export const ownerBody = (owner: Owner) => ({
  Node: owner.node?.id,
  Connection: owner.connection,
  Setting: owner.setting,
});
