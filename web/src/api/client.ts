import createClient from "openapi-fetch";
import { create } from "zustand";
import type { paths } from "./schema";

export const api = createClient<paths>();

// However a flow is saved, the passwords that were typed into it become stored secrets.
api.use({
  async onRequest({ request, schemaPath }) {
    const { url, method, headers, signal } = request;
    if (!["POST /api/flows", "PUT /api/flows/{id}"].includes(`${method} ${schemaPath}`)) return undefined;
    const storing = new URL(url);
    storing.searchParams.set("storeSecrets", "true");
    return new Request(storing, { method, headers, signal, body: await request.text() });
  },
});

/** Whether the server wants the token before it answers again. */
export const useLocked = create<boolean>(() => false);

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Waits for a request's answer, and throws the server's own words when it is a refusal. */
export async function answer<T>(request: Promise<{ data?: T; error?: { Error?: string }; response: Response }>) {
  const { data, error, response } = await request.catch((cause: unknown) => {
    throw new Error("flowrun does not answer. Check that it is still running, and try again.", { cause });
  });
  if (response.status === 401) useLocked.setState(true);
  if (!response.ok) throw new Refusal(error?.Error ?? `The server answered ${response.status}.`, response.status);
  return data as T;
}

export const ofFlow = (id: string) => ({ params: { path: { id } } });

export const named = (name: string) => ({ params: { path: { name } } });

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
