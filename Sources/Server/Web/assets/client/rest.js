import { MartletError } from "./errors.js";

/** @typedef {string | (() => string | Promise<string>)} Token A token, or a function that fetches one. */

/** @param {Token} token */
export async function resolveToken(token) {
  try {
    return typeof token === "function" ? await token() : token;
  } catch (error) {
    throw MartletError.from(error, "token_unavailable");
  }
}

/**
 * @param {string | undefined} server By default, the one that served this file. It may have a path.
 * @param {string} route
 */
export function routeURL(server, route) {
  const url = server ? new URL(server, location.href) : new URL("..", import.meta.url);
  url.protocol = url.protocol.replace("ws", "http");
  url.pathname = url.pathname.replace(/\/*$/, route);
  url.hash = "";
  return url;
}

/**
 * @param {URL} url
 * @param {Token} token
 * @param {object} body
 */
async function post(url, token, body) {
  const headers = { Authorization: await resolveToken(token), "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch((error) => {
    throw new MartletError("unreachable", `Cannot reach ${url.origin}`, error);
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw new MartletError(reply?.code ?? "http_error", reply?.error ?? `${url.origin} answered ${response.status}`);
}

/**
 * Creates a room, or finds the one that has `customRoomId`.
 * @param {{url?: string, token: Token, customRoomId?: string}} options
 * @returns {Promise<string>} Its ID.
 */
export async function createRoom({ url, token, customRoomId }) {
  return (await post(routeURL(url, "/v2/rooms"), token, { customRoomId })).roomId;
}

/**
 * Makes a guest's token for one room, and a link that holds it.
 * @param {{url?: string, token: Token, meetingId: string}} options
 * @returns {Promise<{token: string, url: string}>}
 */
export function createInvite({ url, token, meetingId }) {
  return post(routeURL(url, `/v2/rooms/${encodeURIComponent(meetingId)}/invites`), token, {});
}
