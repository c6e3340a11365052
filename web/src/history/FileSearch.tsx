import { FileSearch as SearchIcon } from "lucide-react";
import { useCallback } from "react";
import { answer, api } from "../api/client";
import { useRunStamp } from "../api/live";
import { useLoaded } from "../api/useLoaded";
import { Notice } from "../ui/Notice";
import { FileTable } from "./FileTable";

const limit = 100;

export function FileSearch({ flow, query, withFlow }: { flow?: string; query: string; withFlow: boolean }) {
  const load = useCallback(
    (signal: AbortSignal) =>
      answer(api.GET("/api/files", { params: { query: { q: query, flow, limit } }, signal })).then((found) => ({
        ...found,
        query,
      })),
    [flow, query],
  );
  const { value, error } = useLoaded(load, useRunStamp(flow));
  if (!value) return error && <Notice tone="error">{error}</Notice>;
  return (
    <section className="card">
      <header>
        <h2 className="wrapped">{value.query ? `Files with “${value.query}” in their name` : "Latest files"}</h2>
      </header>
      {value.Files.length > 0 ? (
        <FileTable files={value.Files} withFlow={withFlow} />
      ) : (
        <div className="empty">
          <SearchIcon />
          {value.query ? "The history has no such file." : "No file has been collected yet."}
        </div>
      )}
      {value.More && <footer className="muted">These are the newest {limit}. Search by name to find others.</footer>}
    </section>
  );
}
