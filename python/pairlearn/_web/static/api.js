// What both pages need: the link's options, requests, and the notice at the top.

export const LONGEST_PAUSE = 4000;

// The key follows the #, so it reaches no log. Crowd platforms may add ?options after it.
export const options = new URLSearchParams(
  `${location.search}&${location.hash.slice(1).replaceAll("?", "&")}`,
);
addEventListener("hashchange", () => location.reload());

export const byId = (id) => document.getElementById(id);
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export function notify(message) {
  byId("notice").textContent = message;
  byId("notice").hidden = !message;
}

export class Refused extends Error {
  constructor(status, message) {
    super(message.charAt(0).toUpperCase() + message.slice(1) + ".");
    this.status = status;
  }
}

// A proxy or a captive portal may answer in the server's place, even with a 200.
const isOurs = (response) =>
  response.headers.has("pairlearn-api") || response.headers.get("content-type") === "application/json";

// Resolves to the body as a Blob. It tries until the server answers or refuses, which is safe
// since every request may be repeated.
export async function request(path, secret, { body, patience } = {}) {
  for (let wait = 250, hasFailed = false; ; wait = Math.min(2 * wait, LONGEST_PAUSE)) {
    let problem = "The connection is lost.";
    const timeout = new AbortController(); // Safari before 16 has no AbortSignal.timeout
    const timer = patience && setTimeout(() => timeout.abort(), patience);
    try {
      const response = await fetch(`api/${path}`, {
        method: body ? "POST" : "GET",
        headers: { Authorization: `Bearer ${encodeURIComponent(secret)}` },
        body: body && JSON.stringify(body),
        signal: timeout.signal,
      });
      if (response.ok && isOurs(response)) {
        const content = await response.blob();
        if (hasFailed) notify("");
        return content;
      }
      if (isOurs(response)) {
        const refused = new Refused(response.status, (await response.json()).error);
        if (response.status < 500 && response.status !== 429) throw refused;
        problem = refused.message;
      }
    } catch (error) {
      if (error instanceof Refused) throw error;
    } finally {
      clearTimeout(timer);
    }
    notify(`${problem} Trying again…`);
    hasFailed = true;
    await pause(wait);
  }
}
