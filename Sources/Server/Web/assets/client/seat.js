/** Shorter than a frame, so that a new face is held back by little more than one. */
const POLL_MS = 25;

/**
 * One receiving m-line, which carries different people's streams in turn.
 *
 * Each video stream gets a track of its own. It stays black until the decoder has passed the last frame of the
 * stream before, and ends when the seat moves on, so nobody is shown under another's name.
 */
export class Seat {
  /** @type {string | null} */
  streamId = null;
  /** @type {MediaStreamTrack | null} */
  track = null;

  #receiver;
  #wasUsed = false;
  /** @type {number | null} */
  #fromTimestamp = null;
  #poll = 0;

  /** @param {RTCRtpReceiver} receiver */
  constructor(receiver) {
    this.#receiver = receiver;
  }

  /**
   * @param {string} streamId
   * @param {number | null} fromTimestamp Null until the server knows it.
   */
  carry(streamId, fromTimestamp) {
    this.#fromTimestamp = fromTimestamp;
    if (streamId === this.streamId) return;
    this.empty();
    this.streamId = streamId;
    const shared = this.#receiver.track;
    // In Chromium all clones of a received audio track share one switch, so audio is handed over as it is.
    this.track = shared.kind === "video" ? shared.clone() : shared;
    if (shared.kind === "video" && this.#wasUsed) this.#holdBack(this.track);
    this.#wasUsed = true;
  }

  empty() {
    clearInterval(this.#poll);
    if (this.track?.kind === "video") this.track.stop();
    this.streamId = null;
    this.track = null;
  }

  /** @param {MediaStreamTrack} track */
  #holdBack(track) {
    track.enabled = false;
    let hasArrived = false;
    this.#poll = setInterval(() => {
      // One poll late: a frame is counted a moment before it replaces the old one in the track.
      if (hasArrived) {
        track.enabled = true;
        clearInterval(this.#poll);
      }
      hasArrived = this.#decodesNewStream();
    }, POLL_MS);
  }

  #decodesNewStream() {
    const from = this.#fromTimestamp;
    const [latest] = this.#receiver.getSynchronizationSources();
    // RTP timestamps wrap at 32 bits; `| 0` takes the shorter way round.
    return from !== null && latest !== undefined && ((latest.rtpTimestamp - from) | 0) >= 0;
  }
}
