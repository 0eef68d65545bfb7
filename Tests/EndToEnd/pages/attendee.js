import { patternTrack } from "./pattern.js";
import { Watcher } from "./watcher.js";

/**
 * A tone that swells and fades about four times a second, as syllables do.
 * @param {boolean} isSounding
 */
function makeVoice(isSounding) {
  const context = new AudioContext();
  const tone = new OscillatorNode(context, { frequency: 330, type: "sawtooth" });
  const syllables = new OscillatorNode(context, { frequency: 4 });
  const swell = new GainNode(context, { gain: 0.3 });
  const volume = new GainNode(context, { gain: Number(isSounding) });
  const output = new MediaStreamAudioDestinationNode(context);
  syllables.connect(new GainNode(context, { gain: 0.15 })).connect(swell.gain);
  tone.connect(swell).connect(volume).connect(output);
  tone.start();
  syllables.start();
  return { track: output.stream.getAudioTracks()[0], volume: volume.gain };
}

/** Logs a meeting's events, plays its streams, and reports what was seen and heard. */
class Attendee {
  /** @type {{about: string | null, text: string, at: number}[]} */
  events = [];
  /** @type {Map<string, {element: HTMLVideoElement, watcher: Watcher}>} */
  #screens = new Map();
  #meeting;
  #checksPattern;

  /**
   * @param {any} meeting
   * @param {boolean} checksPattern
   */
  constructor(meeting, checksPattern) {
    this.#meeting = meeting;
    this.#checksPattern = checksPattern;
    /** @type {Record<string, (...values: any[]) => void>} */
    const listeners = {
      "meeting-joined": () => this.#log(null, "meeting-joined"),
      "meeting-left": ({ reason }) => this.#log(null, `meeting-left ${reason}`),
      "meeting-state-changed": ({ state }) => this.#log(null, `state ${state}`),
      "speaker-changed": (id) => this.#log("speaker", id ?? "nobody"),
      "participant-joined": (participant) => this.#follow(participant),
      "participant-left": ({ id }, { reason }) => this.#log(id, `participant-left ${reason}`),
      error: ({ code, message }) => this.#log(null, `error ${code}: ${message}`),
    };
    for (const [name, listener] of Object.entries(listeners)) meeting.on(name, listener);
    this.#follow(meeting.localParticipant);
    addEventListener("error", ({ message }) => this.#log(null, `error uncaught: ${message}`));
    addEventListener("unhandledrejection", ({ reason }) => this.#log(null, `error uncaught: ${reason}`));
  }

  /**
   * @param {string} id
   * @param {string} kind
   */
  video(id, kind) {
    const stream = this.#stream(id, kind);
    const state = { isSeated: Boolean(stream?.track), quality: stream?.quality, reason: stream?.qualityReason };
    return { ...this.#screen(id, kind).watcher.report, ...state };
  }

  /** @param {string} id */
  element(id) {
    return this.#screen(id, "video").element;
  }

  /** @param {string} id */
  async audio(id) {
    const track = this.#stream(id, "audio")?.track;
    const records = await this.stats("receive", "inbound-rtp");
    return records.find((record) => track && record.trackIdentifier === track.id) ?? {};
  }

  /**
   * @param {"send" | "receive"} side
   * @param {string} type
   */
  async stats(side, type) {
    const report = (await this.#meeting.getStats())?.[side] ?? new Map();
    const records = [...report.values()].filter((record) => record.type === type);
    return records.map((record) => ({ ...record, mimeType: report.get(record.codecId)?.mimeType }));
  }

  /** @param {any} participant */
  #follow(participant) {
    const { id, isLocal } = participant;
    if (!isLocal) this.#log(id, "participant-joined");
    participant.on("stream-enabled", (/** @type {any} */ stream) => {
      this.#log(id, `stream-enabled ${stream.kind}`);
      if (isLocal) return;
      const isVideo = ["video", "share"].includes(stream.kind);
      stream.attach(isVideo ? this.#screen(id, stream.kind).element : document.body.appendChild(new Audio()));
    });
    participant.on("stream-disabled", (/** @type {any} */ stream) => {
      this.#log(id, `stream-disabled ${stream.kind}`);
      stream.detach();
    });
  }

  /**
   * @param {string} id
   * @param {string} kind
   */
  #screen(id, kind) {
    const key = `${kind} of ${id}`;
    const known = this.#screens.get(key);
    if (known) return known;
    const element = document.body.appendChild(document.createElement("video"));
    // Laid out large, so that its size limits no quality, and drawn small, so that it costs little.
    element.style.cssText = "position: fixed; width: 1280px; height: 720px; transform-origin: 0 0";
    element.style.transform = `translateY(${this.#screens.size * 40}px) scale(0.05)`;
    const screen = { element, watcher: new Watcher(element, this.#checksPattern ? id : null) };
    this.#screens.set(key, screen);
    return screen;
  }

  /**
   * @param {string} id
   * @param {string} kind
   */
  #stream(id, kind) {
    return [...(this.#meeting.participants.get(id)?.streams.values() ?? [])].find((stream) => stream.kind === kind);
  }

  /**
   * @param {string | null} about
   * @param {string} text
   */
  #log(about, text) {
    this.events.push({ about, text, at: Date.now() });
  }
}

/**
 * Joins, and leaves `meeting`, `attendee` and `speak(isSounding)` in the page.
 * @param {object} options Those below, and any of `initMeeting`.
 * @param {string} options.url
 * @param {string} options.name
 * @param {number} [options.pattern] Sends the pattern, this many pixels high.
 * @param {number} [options.frameRate] Of the pattern.
 * @param {number} [options.camera] Sends the browser's fake camera, this many pixels high.
 * @param {"speaking" | "silent"} [options.voice] Sends a microphone. Firefox makes no sound without a sound card;
 *   there, pass `micEnabled` for its fake microphone.
 * @param {boolean} [options.checksPattern] Expects everyone else to send the pattern, and checks each frame.
 * @param {string} [options.key] Encrypts and decrypts media end to end.
 */
export async function attend({ pattern, frameRate = 15, camera, voice, checksPattern = false, key, ...options }) {
  const { initMeeting } = await import(`${options.url}/martlet.js`);
  const sound = voice && makeVoice(voice === "speaking");
  const size = camera && { height: camera, width: (camera * 16) / 9 };
  const meeting = initMeeting({
    participantId: options.name,
    micEnabled: Boolean(sound),
    microphone: sound && sound.track,
    webcamEnabled: Boolean(pattern ?? camera),
    webcam: pattern ? patternTrack(options.name, pattern, frameRate) : size,
    transformWorker: key ? new Worker("/cipher.js", { name: key }) : undefined,
    ...options,
  });
  const speak = (/** @type {boolean} */ isSounding) => sound && (sound.volume.value = Number(isSounding));
  Object.assign(window, { meeting, speak, attendee: new Attendee(meeting, checksPattern) });
  await meeting.join();
}
