import { find, setPressed } from "./dom.js";
import { notify } from "./notices.js";
import { PAUSES, describeError, initials } from "./wording.js";

/** @typedef {import("../client/participant.js").Participant} Participant */
/** @typedef {import("../client/stream.js").Stream} Stream */

const template = find("#tile", HTMLTemplateElement);
const stage = find("#stage", HTMLElement);
const grid = find("#grid", HTMLElement);

/** A participant, or their shared screen. */
export class Tile {
  #participant;
  #video;
  #audio;
  /** @type {Stream | null} */
  #picture = null;

  /**
   * @param {Participant} participant
   * @param {boolean} isScreen
   */
  constructor(participant, isScreen) {
    this.#participant = participant;
    this.element = find(".tile", HTMLElement, document.importNode(template.content, true));
    this.#video = find("video", HTMLVideoElement, this.element);
    this.#audio = find("audio", HTMLAudioElement, this.element);

    const name = participant.displayName || "Guest";
    const label = participant.isLocal ? `${name} (you)` : name;
    this.element.dataset[isScreen ? "screenOf" : "participantId"] = participant.id;
    this.element.classList.toggle("local", participant.isLocal);
    this.element.classList.toggle("screen", isScreen);
    this.element.style.setProperty("--hue", String(hue(participant.id)));
    find(".name", HTMLElement, this.element).textContent = isScreen ? `${label}: screen` : label;
    find(".initials", HTMLElement, this.element).textContent = initials(name);

    const pin = find(".pin", HTMLButtonElement, this.element);
    pin.title = `Pin ${name}`;
    pin.addEventListener("click", () => this.#togglePin(pin));
    (isScreen ? stage : grid).append(this.element);
  }

  /** @param {Stream} stream */
  show(stream) {
    if (isPicture(stream)) {
      this.#picture = stream;
      stream.attach(this.#video);
    } else {
      this.element.classList.add("audible");
      stream.on("playback-blocked", askForClick).attach(this.#audio);
    }
    this.refresh();
  }

  /** @param {Stream} stream */
  hide(stream) {
    stream.detach();
    if (!isPicture(stream)) this.element.classList.remove("audible");
    else if (stream === this.#picture) this.#picture = null;
    this.refresh();
  }

  refresh() {
    const picture = this.#picture;
    const remark = (picture?.quality === "off" && PAUSES[picture.qualityReason ?? ""]) || "";
    find(".remark", HTMLElement, this.element).textContent = remark;
    this.element.classList.toggle("live", Boolean(picture?.track) && !remark);
  }

  /** @param {HTMLButtonElement} button */
  async #togglePin(button) {
    const participant = this.#participant;
    try {
      await (participant.isPinned ? participant.unpin() : participant.pin());
    } catch (error) {
      notify(describeError(error), { isProblem: true });
    }
    if (!this.element.isConnected) return;
    setPressed(button, participant.isPinned);
    (participant.isPinned ? stage : grid).append(this.element);
    button.focus();
  }
}

/** @param {Stream} stream */
function isPicture(stream) {
  return stream.kind === "video" || stream.kind === "share";
}

function askForClick() {
  const dismiss = notify("Click anywhere to hear the meeting.", { stays: true });
  for (const gesture of ["click", "keydown"]) document.addEventListener(gesture, dismiss, { once: true });
}

/** @param {string} id */
function hue(id) {
  return [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
}
