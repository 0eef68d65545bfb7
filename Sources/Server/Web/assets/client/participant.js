import { Emitter } from "./emitter.js";

/** @typedef {import("./stream.js").Stream} Stream */
/**
 * @typedef {{
 *   "stream-enabled": [stream: Stream],
 *   "stream-disabled": [stream: Stream],
 *   "track-changed": [stream: Stream],
 *   "quality-changed": [change: {stream: Stream, quality: import("./stream.js").Quality, reason: string}],
 * }} ParticipantEvents
 */
/**
 * What this side has asked for about people. It outlives a connection, and is asked for again after a rejoin.
 * @typedef {object} Wishes
 * @property {(participant: Participant, quality: "low" | "med" | "high") => Promise<void>} setQuality
 * @property {(participant: Participant, isPinned: boolean) => Promise<void>} setPinned
 */

/**
 * Someone in the meeting.
 * @extends {Emitter<ParticipantEvents>}
 */
export class Participant extends Emitter {
  /** @type {Map<string, Stream>} The enabled streams, by ID. */
  streams = new Map();
  /** @type {"low" | "med" | "high"} The ceiling that `setQuality` set. */
  quality = "high";
  isPinned = false;

  #wishes;

  /**
   * @param {{id: string, name: string, metadata?: unknown}} description
   * @param {boolean} isLocal
   * @param {Wishes} wishes
   */
  constructor({ id, name, metadata }, isLocal, wishes) {
    super();
    this.id = id;
    this.displayName = name;
    this.metadata = metadata ?? null;
    this.isLocal = isLocal;
    this.#wishes = wishes;
  }

  /**
   * Sets a ceiling on this person's video. On the local participant, it caps what everyone else gets.
   * @param {"low" | "med" | "high"} quality
   */
  setQuality(quality) {
    return this.#wishes.setQuality(this, quality);
  }

  /** Keeps this person's seat whoever speaks, and spends bandwidth on them first. */
  pin() {
    return this.#wishes.setPinned(this, true);
  }

  unpin() {
    return this.#wishes.setPinned(this, false);
  }

  /**
   * @ignore
   * @param {Stream} stream
   */
  showStream(stream) {
    if (this.streams.has(stream.id)) return;
    this.streams.set(stream.id, stream);
    this.emit("stream-enabled", stream);
  }

  /**
   * @ignore
   * @param {Stream} stream
   */
  hideStream(stream) {
    if (this.streams.delete(stream.id)) this.emit("stream-disabled", stream);
  }
}
