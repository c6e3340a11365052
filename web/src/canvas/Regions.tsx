import { ViewportPortal } from "@xyflow/react";
import { memo, useMemo } from "react";
import { useCatalog, useEditorState } from "../editor/store";
import { regionsOf, type Region } from "../flow/regions";
import { around, type Rect } from "./outline";
import type { Box } from "./useGraph";

const statusHeight = 16;

const Shape = memo(function Shape({ region, path, x, y }: { region: Region; path: string; x: number; y: number }) {
  const padding = 14 + 16 * region.layers;
  return (
    <div className={region.inner ? "region inner" : "region"}>
      <svg>
        <path className="rim" d={path} strokeWidth={2 * padding + 2} />
        <path d={path} strokeWidth={2 * padding} />
      </svg>
      <span style={{ transform: `translate(${x}px, ${y - padding}px) translateY(-50%)` }}>{region.label}</span>
    </div>
  );
});

/** Draws each batch behind the nodes that work in it. */
export function Regions({ nodes }: { nodes: Box[] }) {
  const catalog = useCatalog();
  const checked = useEditorState((state) => state.checked);
  const regions = useMemo(() => (checked ? regionsOf(catalog, checked.draft, checked.result) : []), [catalog, checked]);
  const boxes = new Map(nodes.map((box) => [box.id, box]));
  const rectsOf = (keys: string[]) =>
    keys.flatMap((key): Rect[] => {
      const box = boxes.get(key);
      return box ? [{ ...box.position, width: box.width ?? 0, height: (box.height ?? 0) + statusHeight }] : [];
    });
  return (
    <ViewportPortal>
      {regions.map((region) => {
        const opener = boxes.get(region.opener);
        const path = region.links.map(rectsOf).flatMap((rects) => (rects.length > 0 ? around(rects) : []));
        return opener && <Shape key={region.opener} region={region} path={path.join("")} {...opener.position} />;
      })}
    </ViewportPortal>
  );
}
