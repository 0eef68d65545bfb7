import { MartletError } from "../martlet.js";

/** @type {Record<string, string>} */
const ADVICE = {
  token_missing: "Open an invitation link, or enter a token.",
  token_invalid: "Ask for a new link, or enter another token.",
  token_expired: "Ask for a new link, or enter another token.",
  wrong_room: "Ask for a link to this room.",
  room_not_found: "Check the room ID.",
  unreachable: "Check your connection and try again.",
  device_refused: "Allow it in the site's settings, beside the address, and press its button again.",
  insecure_page: "You can still watch and listen. The server's --share option serves this page by HTTPS.",
};

/** @type {Record<string, string>} */
const FAREWELLS = {
  left: "You left the meeting.",
  removed: "You were removed from the meeting.",
  ended: "The meeting has ended.",
  replaced: "You joined this meeting from somewhere else.",
  shutdown: "The server was shut down.",
  timeout: "Sound and video could not get through. A firewall may block the server's media ports.",
  connection_lost: "The connection to the server was lost.",
};

/** @type {Record<string, string>} Why video is off, where the viewer did not cause it. */
export const PAUSES = {
  bandwidth: "Video paused: slow connection",
  codec: "This browser cannot play this video",
};

/** @param {unknown} error */
export function describeError(error) {
  const { code, message } = MartletError.from(error, "unknown");
  return `${message.replace(/\.?$/, ".")} ${ADVICE[code] ?? ""}`.trim();
}

/** @param {string} reason */
export function describeFarewell(reason) {
  return FAREWELLS[reason] ?? "You are no longer in the meeting.";
}

/** @param {string} name */
export function initials(name) {
  const words = name.trim().split(/\s+/, 2);
  return words.map((word) => [...word][0] ?? "?").join("").toUpperCase();
}
