// Requests to the study's server.

import { recall, remember } from "./storage.js";

const TIMEOUT_MS = 30_000;

export const settings = JSON.parse(document.getElementById("settings").textContent);

// A refusal is thrown with its HTTP `status`.
export async function call(path, body) {
  const reply = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: {
      "Content-Type": "application/json",
      "X-Stamp": settings.stamp,
      "X-Invite": location.hash.replace(/[^\w-]/g, ""),
      Authorization: `Bearer ${recall(settings.secretKey) ?? ""}`,
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!reply.ok) throw Object.assign(new Error(reply.statusText), { status: reply.status });
  return reply.json();
}

// The secret is kept before it is sent, so a retry or a second tab joins as the same rater.
export function join(about) {
  const secret = recall(settings.secretKey) ?? randomSecret();
  remember(settings.secretKey, secret);
  return call("join", { consent: true, about, secret });
}

function randomSecret() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
