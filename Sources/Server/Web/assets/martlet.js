/** Martlet's browser client. Any origin may import it. */

import { Meeting } from "./client/meeting.js";

export { MartletError } from "./client/errors.js";
export { createInvite, createRoom } from "./client/rest.js";

/**
 * Prepares a meeting; nothing happens until its `join`.
 * @param {import("./client/meeting.js").MeetingOptions} options
 */
export function initMeeting(options) {
  return new Meeting(options);
}
