import { ArrowUp, Plus, X } from "lucide-react";
import type { Setting } from "../api/types";
import { asList, asObject, freeName, objectOf, renamed, set, unlessEmpty, type Json } from "../flow/json";
import { IconButton } from "../ui/IconButton";
import { Control, type ControlProps } from "./Control";
import { NameInput } from "./NameInput";
import { movedUp, nameRefusal } from "./names";

const itemOf = ({ Secret, Columns, Item }: Setting): Setting => ({ Type: "text", Secret, Columns, ...Item });

const blankOf = (item: Setting): Json => (item.Type === "object" || item.Type === "map" ? {} : "");

function AddButton({ to, onClick }: { to: string; onClick: () => void }) {
  return (
    <button className="quiet" aria-label={`Add to ${to}`} onClick={onClick}>
      <Plus /> Add
    </button>
  );
}

function RowButtons({ onRemove, onUp }: { onRemove: () => void; onUp?: () => void }) {
  return (
    <div className="buttons">
      {onUp && <IconButton icon={ArrowUp} label="Move up" onClick={onUp} />}
      <IconButton icon={X} label="Remove" onClick={onRemove} />
    </div>
  );
}

export function ListControl({ setting, value, onChange, attributes }: ControlProps) {
  const item = itemOf(setting);
  const simple = item.Type !== "object";
  const items = asList(value);
  const rows = simple && items.length === 0 ? [""] : items;
  const write = (next: Json[]) => {
    if (next.length === 0 || (next.length === 1 && next[0] === "")) onChange(undefined);
    else onChange(simple && next.length === 1 && !Array.isArray(value) ? next[0] : next);
  };
  return (
    <div className="collection">
      {rows.map((entry, index) => (
        <div key={index} className={simple ? "entry" : "entry boxed"}>
          <Control
            setting={{ ...item, Default: rows.length === 1 ? setting.Default : undefined }}
            value={entry}
            onChange={(next) => write(rows.with(index, next ?? blankOf(item)))}
            attributes={index === 0 ? attributes : { "aria-label": `${attributes["aria-label"]} ${index + 1}` }}
          />
          {simple && index === 0 ? (
            <IconButton icon={Plus} label="Add another" onClick={() => write([...rows, ""])} />
          ) : (
            <RowButtons
              onRemove={() => write(rows.toSpliced(index, 1))}
              onUp={index > 0 && !simple ? () => write(movedUp(rows, index)) : undefined}
            />
          )}
        </div>
      ))}
      {!simple && <AddButton to={attributes["aria-label"]} onClick={() => write([...rows, blankOf(item)])} />}
    </div>
  );
}

export function MapControl({ setting, value, onChange, attributes }: ControlProps) {
  const item = itemOf(setting);
  const map = asObject(value);
  const entries = Object.entries(map);
  const names = Object.keys(map);
  return (
    <div className="collection">
      {entries.map(([name, entry], index) => (
        <div key={index} className="entry boxed">
          <div className="collection">
            <NameInput
              label={`Name ${index + 1}`}
              name={name}
              columnsOf={setting.KeyColumns}
              refusal={(wish) => nameRefusal(wish, name, names)}
              onRename={(to) => onChange(renamed(map, name, to))}
            />
            <Control
              setting={item}
              value={entry}
              onChange={(next) => onChange(objectOf(entries.with(index, [name, next ?? blankOf(item)])))}
              attributes={{ "aria-label": `Value of ${name}` }}
            />
          </div>
          <RowButtons
            onRemove={() => onChange(unlessEmpty(objectOf(entries.toSpliced(index, 1))))}
            onUp={index > 0 ? () => onChange(objectOf(movedUp(entries, index))) : undefined}
          />
        </div>
      ))}
      <AddButton
        to={attributes["aria-label"]}
        onClick={() => onChange(set(map, freeName(setting.KeyColumns ? "column" : "name", names), blankOf(item)))}
      />
    </div>
  );
}
