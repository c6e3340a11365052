import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** An OpenID Connect provider on loopback, which at once signs in whoever a test names. */
export async function startProvider() {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  let person = {};
  let asked = new URLSearchParams();
  const idToken = () => {
    const claims = {
      iss: issuer,
      aud: asked.get("client_id"),
      nonce: asked.get("nonce"),
      exp: 4e9,
      email_verified: true,
    };
    const signed = `${encode({ alg: "RS256" })}.${encode({ ...claims, ...person })}`;
    return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
  };
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", issuer);
    if (pathname === "/authorize") {
      asked = searchParams;
      response.writeHead(303, { Location: `${asked.get("redirect_uri")}?code=1&state=${asked.get("state")}` }).end();
      return;
    }
    const answers: Record<string, object> = {
      "/keys": { keys: [publicKey.export({ format: "jwk" })] },
      "/token": { access_token: "unused", id_token: idToken() },
    };
    const discovery = {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      jwks_uri: `${issuer}/keys`,
    };
    response.setHeader("Content-Type", "application/json").end(JSON.stringify(answers[pathname] ?? discovery));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const issuer: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { issuer, vouchFor: (email: string, groups: string[]) => (person = { sub: email, email, groups }) };
}
