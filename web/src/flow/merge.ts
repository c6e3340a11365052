// Joins two people's changes to one flow. Nodes are told apart by their keys.

import { wireKey, type Draft, type FlowNode, type Wire } from "./draft";
import { equal, isObject, keyOf, objectOf, set, type Json, type JsonObject } from "./json";

/** A part of the flow that both sides have changed, in different ways. Undefined stands for a removal. */
export interface Clash {
  /** Stays the same while either side goes on editing. */
  key: string;
  place: string;
  mine: Json | undefined;
  theirs: Json | undefined;
}

/** A part as it was, and as each side has it. */
type Sides<T> = [base: T, mine: T, theirs: T];

interface Place {
  key: string;
  name: string;
}

const each = <T, U>([base, mine, theirs]: Sides<T>, part: (side: T) => U): Sides<U> => [
  part(base),
  part(mine),
  part(theirs),
];

const within = (place: Place, name: string, key = name.toLowerCase()): Place => ({
  key: `${place.key}/${key}`,
  name: place.name ? `${place.name} · ${name}` : name,
});

/** Their keys in their order, with each that only I have behind the one that it follows in mine. */
function union(mine: string[], theirs: string[]): string[] {
  const keys = [...theirs];
  const known = new Set(theirs);
  for (const [index, key] of mine.entries()) {
    if (!known.has(key)) keys.splice(keys.indexOf(mine[index - 1] ?? "") + 1, 0, key);
  }
  return keys;
}

const logicOf = ({ id, type, settings, note, disabled }: FlowNode): JsonObject => ({
  Id: id,
  Type: type,
  ...(note && { Note: note }),
  ...(disabled && { Disabled: true }),
  ...settings,
});

class Merger {
  readonly clashes: Clash[] = [];

  constructor(private readonly keepMine: ReadonlySet<string>) {}

  /** The side that has changed a part. What is compared, and shown if both have, is its gist. */
  private pick<T>(place: Place, sides: Sides<T>, gist: (side: T) => Json | undefined): T {
    const [base, mine, theirs] = each(sides, gist);
    if (equal(mine, base) || equal(mine, theirs)) return sides[2];
    if (equal(theirs, base)) return sides[1];
    this.clashes.push({ key: place.key, place: place.name, mine, theirs });
    return sides[this.keepMine.has(place.key) ? 1 : 2];
  }

  private value = <T extends Json | undefined>(place: Place, sides: Sides<T>) =>
    this.pick(place, sides, (side) => side);

  /** Merges an object member by member. A member, such as a list of columns, is taken whole unless told otherwise. */
  members(place: Place, sides: Sides<JsonObject>, merge: Merge = this.value): JsonObject {
    const [, mine, theirs] = sides;
    const ownNames = Object.keys(mine).map((name) => keyOf(theirs, name) ?? name);
    return objectOf(
      union(ownNames, Object.keys(theirs)).flatMap((name) => {
        const member = each(sides, (side) => side[keyOf(side, name) ?? ""]); // unlike get, this keeps a null
        const merged = merge(within(place, name), member);
        return merged === undefined ? [] : [[name, merged]];
      }),
    );
  }

  /** Merges an object of objects, such as the connections, two levels deep. */
  groups: Merge = (place, sides) => {
    const [base, mine, theirs] = sides;
    return isObject(base) && isObject(mine) && isObject(theirs)
      ? this.members(place, [base, mine, theirs])
      : this.value(place, sides);
  };

  node(key: string, sides: Sides<FlowNode | undefined>): FlowNode | undefined {
    const [base, mine, theirs] = sides;
    const place = { key, name: (mine ?? theirs)?.id ?? "" };
    if (!base || !mine || !theirs || mine.type !== theirs.type) {
      return this.pick(place, sides, (node) => node && logicOf(node));
    }
    const all: Sides<FlowNode> = [base, mine, theirs];
    const field = <K extends "id" | "note" | "disabled">(name: string, of: K) =>
      this.value(
        within(place, name),
        each(all, (node) => node[of]),
      );
    const moved = mine.position?.x !== base.position?.x || mine.position?.y !== base.position?.y;
    return {
      ...theirs,
      id: field("Id", "id"),
      note: field("Note", "note"),
      disabled: field("Disabled", "disabled"),
      settings: this.members(
        place,
        each(all, (node) => node.settings),
      ),
      position: moved ? mine.position : theirs.position,
    };
  }

  /** The wires into a node go together, or else two nodes that were put into one wire would both feed it. */
  feeds(node: FlowNode, sides: Sides<Draft>, ids: Map<string, string>): Wire[] {
    const nameOf = ({ from, pin }: Wire) => `${ids.get(from)}.${pin.toLowerCase()}`.replace(/\.output$/, "");
    const feeds = each(sides, (draft) => draft.wires.filter((wire) => wire.to === node.key));
    const place = { key: `${node.key}>`, name: `The wires into ${node.id}` };
    return this.pick(place, feeds, (wires) => wires.map(nameOf).sort().join(", ") || undefined);
  }
}

type Merge = (place: Place, sides: Sides<Json | undefined>) => Json | undefined;

const ownParts = ["Nodes", "Wires", "Layout", "Params", "Connections"];

/** What the file has besides the parts that a draft holds for itself. */
const restOf = (draft: Draft) => ownParts.reduce((rest, part) => set(rest, part, undefined), draft.source);

/** Merges my changes and theirs to the same base. A clash is settled their way, unless its key is in keepMine. */
export function merge(base: Draft, mine: Draft, theirs: Draft, keepMine: ReadonlySet<string> = new Set()) {
  const sides: Sides<Draft> = [base, mine, theirs];
  const merger = new Merger(keepMine);
  const byKey = each(sides, (draft) => new Map(draft.nodes.map((node) => [node.key, node])));
  const nodes = union([...byKey[1].keys()], [...byKey[2].keys()]).flatMap((key) => {
    const versions = each(byKey, (side) => side.get(key));
    return merger.node(key, versions) ?? [];
  });

  const ids = new Map([...base.nodes, ...theirs.nodes, ...mine.nodes].map((node) => [node.key, node.id]));
  const present = new Set(nodes.map((node) => node.key));
  const chosen = nodes.flatMap((node) => merger.feeds(node, sides, ids)).filter((wire) => present.has(wire.from));
  const wires = new Map(chosen.map((wire) => [wireKey(wire), wire]));

  const part = (name: string, of: (draft: Draft) => JsonObject, how?: Merge) =>
    merger.members({ key: name, name }, each(sides, of), how);
  const draft: Draft = {
    nodes,
    wires: union(mine.wires.map(wireKey), theirs.wires.map(wireKey)).flatMap((key) => wires.get(key) ?? []),
    strayWires: equal(theirs.strayWires, base.strayWires) ? mine.strayWires : theirs.strayWires,
    params: part("Params", (side) => side.params),
    connections: part("Connections", (side) => side.connections, merger.groups),
    source: part("", restOf, merger.groups),
    revision: mine.revision,
  };
  return { draft, clashes: merger.clashes };
}
