import { applyTransform, openConnection } from "./connection.js";
import { cameraEncodings, offerOnly, screenEncodings, usableCodec } from "./encodings.js";
import { Queue } from "./queue.js";

/** @typedef {import("./stream.js").StreamKind} StreamKind */
/** @typedef {{transceiver: RTCRtpTransceiver, streamId: string, isEnabled: boolean}} Sending */
/**
 * @typedef {import("./connection.js").ConnectionOptions
 *   & {videoCodec: import("./encodings.js").VideoCodec, redundantAudio: boolean}} PublisherOptions
 */

/** The sending peer connection. A kind of stream is published once; after that it is only switched off and on. */
export class Publisher {
  #signaling;
  #options;
  #queue = new Queue();
  /** @type {ReadonlyMap<StreamKind, MediaStreamTrack>} */
  #wanted = new Map();
  /** @type {Map<StreamKind, Sending>} */
  #streams = new Map();

  /**
   * @param {import("./signaling.js").Signaling} signaling
   * @param {PublisherOptions} options
   */
  constructor(signaling, options) {
    this.#signaling = signaling;
    this.#options = options;
    this.connection = openConnection(options.configuration, () => this.restartIce());
  }

  /**
   * Sends these tracks and no others. What is left out stops at once, even while the server cannot be told.
   * @param {ReadonlyMap<StreamKind, MediaStreamTrack>} tracks
   */
  async send(tracks) {
    this.#wanted = new Map(tracks);
    const stopping = [...this.#streams]
      .filter(([kind]) => !tracks.has(kind))
      .map(([, { transceiver }]) => transceiver.sender.replaceTrack(null));
    await Promise.all([...stopping, this.#queue.run(() => this.#catchUp())]);
  }

  /**
   * @param {StreamKind} kind
   * @returns {string | null} Null unless the server has the stream enabled.
   */
  streamIdOf(kind) {
    const stream = this.#streams.get(kind);
    return (stream?.isEnabled && stream.streamId) || null;
  }

  /**
   * Takes note of the server's word that a stream is disabled.
   * @param {{id: string, kind: StreamKind}} disabled
   * @returns {boolean} Whether that is news, and so a moderator's doing.
   */
  noteDisabled({ id, kind }) {
    const stream = this.#streams.get(kind);
    if (!stream?.isEnabled || stream.streamId !== id) return false;
    stream.isEnabled = false;
    return true;
  }

  /** @param {{streamId: string, rids: string[]}} wanted */
  encodeOnly({ streamId, rids }) {
    return this.#queue.run(async () => {
      const sender = [...this.#streams.values()].find((stream) => stream.streamId === streamId)?.transceiver.sender;
      if (!sender) return;
      const parameters = sender.getParameters();
      for (const encoding of parameters.encodings) encoding.active = !encoding.rid || rids.includes(encoding.rid);
      await sender.setParameters(parameters);
    });
  }

  /** @returns {Promise<void>} */
  restartIce() {
    return this.#queue.run(async () => {
      if (this.connection.remoteDescription) await this.#negotiate({ iceRestart: true });
    });
  }

  close() {
    this.connection.close();
  }

  async #catchUp() {
    for (const [kind, stream] of this.#streams) {
      const enabled = this.#wanted.has(kind);
      if (enabled !== stream.isEnabled) {
        stream.isEnabled = false;
        // The server goes first, so that it does not drop the frame with which a track starts.
        await this.#signaling.request("setStreamEnabled", { streamId: stream.streamId, enabled });
        stream.isEnabled = enabled;
      }
      const { sender } = stream.transceiver;
      const track = this.#wanted.get(kind) ?? null;
      if (sender.track !== track) await sender.replaceTrack(track);
    }
    const added = [...this.#wanted].filter(([kind]) => !this.#streams.has(kind));
    if (added.length > 0) await this.#add(added);
  }

  /** @param {[StreamKind, MediaStreamTrack][]} tracks */
  async #add(tracks) {
    try {
      for (const [kind, track] of tracks) {
        const transceiver = track.kind === "video" ? this.#addVideo(kind, track) : this.#addAudio(track);
        this.#streams.set(kind, { transceiver, streamId: "", isEnabled: true });
        applyTransform(transceiver.sender, track.kind, this.#options.transformWorker);
      }
      await this.#negotiate();
    } catch (error) {
      for (const [kind] of tracks) {
        const refused = this.#streams.get(kind)?.transceiver;
        this.#streams.delete(kind);
        // Not stopped: Chromium would give its place in the offer to the next one, and then fail on the clash.
        if (refused && this.connection.signalingState !== "closed") refused.direction = "inactive";
      }
      throw error;
    }
  }

  /** @param {MediaStreamTrack} track */
  #addAudio(track) {
    const transceiver = this.connection.addTransceiver(track, { direction: "sendonly" });
    offerOnly(transceiver, "audio", this.#options.redundantAudio ? ["red", "opus"] : ["opus"]);
    return transceiver;
  }

  /**
   * @param {StreamKind} kind
   * @param {MediaStreamTrack} track
   */
  #addVideo(kind, track) {
    const codec = usableCodec(this.#options.videoCodec);
    const sendEncodings = kind === "share" ? screenEncodings() : cameraEncodings(track, codec);
    const transceiver = this.connection.addTransceiver(track, { direction: "sendonly", sendEncodings });
    offerOnly(transceiver, "video", [codec, "rtx"]);
    return transceiver;
  }

  /**
   * The offer is applied only once the server has taken it. Chromium cannot be trusted to roll one back.
   * @param {RTCOfferOptions} [options]
   */
  async #negotiate(options) {
    const offer = await this.connection.createOffer(options);
    // A new transceiver has no mid until then, but m-lines stand in the order in which transceivers were added.
    const mids = [...(offer.sdp ?? "").matchAll(/^a=mid:(\S+)/gm)].map(([, mid]) => mid);
    const streams = [...this.#streams].map(([kind, { transceiver, streamId }]) => ({
      kind,
      mid: mids[this.connection.getTransceivers().indexOf(transceiver)],
      // Said only of a new stream, so that an offer never undoes what a moderator has just done.
      enabled: streamId ? undefined : true,
    }));
    const { generation } = this.#options;
    const reply = await this.#signaling.request("publish", { sdp: offer.sdp, streams, generation });
    /** @type {Map<string, string>} */
    const ids = new Map(reply.streams.map((/** @type {any} */ { mid, streamId }) => [mid, streamId]));
    [...this.#streams.values()].forEach((stream, index) => (stream.streamId = ids.get(streams[index].mid) ?? ""));
    await this.connection.setLocalDescription(offer);
    await this.connection.setRemoteDescription({ type: "answer", sdp: reply.sdp });
  }
}
