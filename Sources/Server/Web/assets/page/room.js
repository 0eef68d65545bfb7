import { createInvite } from "../martlet.js";
import { find, isPressed, setPressed } from "./dom.js";
import { fitTiles } from "./layout.js";
import { clearNotices, notify } from "./notices.js";
import { Tile } from "./tile.js";
import { describeError } from "./wording.js";

/** @typedef {import("../client/meeting.js").Meeting} Meeting */
/** @typedef {import("../client/participant.js").Participant} Participant */

const view = find("#meeting", HTMLElement);
const areas = [find("#stage", HTMLElement), find("#grid", HTMLElement)];
const quality = find("#quality", HTMLSelectElement);
const invitation = find("#invitation", HTMLDialogElement);
const invitationLink = find("#invitation-link", HTMLInputElement);
/** @param {string} id */
const button = (id) => find(`#${id}`, HTMLButtonElement);
/** @type {Record<string, HTMLButtonElement | undefined>} By the kind of stream that each one switches. */
const switches = { audio: button("microphone"), video: button("camera"), share: button("screen") };

areas.forEach(fitTiles);
// Phones' browsers cannot share a screen.
button("screen").hidden = !navigator.mediaDevices?.getDisplayMedia;

/** The meeting's view: tiles and controls. It shows itself on joining, and puts itself away on leaving. */
export class Room {
  #meeting;
  #token;
  /** @type {Map<string, Tile>} */
  #tiles = new Map();
  #listening = new AbortController();
  #endReconnecting = () => {};

  /**
   * @param {Meeting} meeting Not yet joined.
   * @param {string} token
   */
  constructor(meeting, token) {
    this.#meeting = meeting;
    this.#token = token;
    meeting
      .on("meeting-joined", () => this.#open())
      .on("meeting-left", () => this.#close())
      .on("participant-joined", (participant) => this.#add(participant))
      .on("participant-left", (participant) => this.#remove(participant))
      .on("speaker-changed", (speaker) => {
        for (const [id, tile] of this.#tiles) tile.element.classList.toggle("speaking", id === speaker);
      })
      .on("meeting-state-changed", ({ state }) => {
        this.#endReconnecting();
        if (state === "reconnecting") this.#endReconnecting = notify("Reconnecting…", { stays: true });
      })
      .on("error", complain);
  }

  #open() {
    const meeting = this.#meeting;
    view.hidden = false;
    find("#room-name", HTMLElement).textContent = meeting.id;
    document.title = `${meeting.id} · Martlet`;
    this.#add(meeting.localParticipant);
    meeting.localParticipant
      .on("stream-enabled", ({ kind }) => setSwitch(kind, true))
      .on("stream-disabled", ({ kind }) => setSwitch(kind, false));

    this.#onClick("microphone", (isOn) => (isOn ? meeting.muteMic() : meeting.unmuteMic()));
    this.#onClick("camera", (isOn) => (isOn ? meeting.disableWebcam() : meeting.enableWebcam()));
    this.#onClick("screen", (isOn) => (isOn ? meeting.disableScreenShare() : meeting.enableScreenShare()));
    this.#onClick("invite", () => this.#invite());
    this.#onClick("copy", copyInvitation);
    this.#onClick("leave", async () => meeting.leave());
    const { signal } = this.#listening;
    quality.addEventListener("change", () => meeting.participants.forEach(applyQuality), { signal });
    document.addEventListener("keydown", pressByKey, { signal });
  }

  #close() {
    this.#listening.abort();
    invitation.close();
    view.hidden = true;
    document.title = "Martlet";
    for (const area of areas) area.replaceChildren();
    clearNotices();
  }

  /**
   * @param {string} id
   * @param {(isOn: boolean) => Promise<unknown>} act
   */
  #onClick(id, act) {
    const { signal } = this.#listening;
    button(id).addEventListener("click", () => act(isPressed(button(id))).catch(complain), { signal });
  }

  /** @param {Participant} participant */
  #add(participant) {
    const tile = new Tile(participant, false);
    /** @type {Tile | null} */
    let screen = null;
    const refresh = () => [tile, screen].forEach((each) => each?.refresh());
    participant
      .on("stream-enabled", (stream) => {
        if (stream.kind.startsWith("share")) (screen ??= new Tile(participant, true)).show(stream);
        else tile.show(stream);
      })
      .on("stream-disabled", (stream) => {
        (stream.kind.startsWith("share") ? screen : tile)?.hide(stream);
        if ([...participant.streams.values()].some(({ kind }) => kind.startsWith("share"))) return;
        screen?.element.remove();
        screen = null;
      })
      .on("track-changed", refresh)
      .on("quality-changed", refresh);
    this.#tiles.set(participant.id, tile);
    if (!participant.isLocal) applyQuality(participant);
    this.#count();
  }

  /** @param {Participant} participant */
  #remove(participant) {
    this.#tiles.get(participant.id)?.element.remove();
    this.#tiles.delete(participant.id);
    this.#count();
  }

  #count() {
    const count = this.#tiles.size;
    find("#headcount", HTMLElement).textContent = count === 1 ? "Only you" : `${count} people`;
  }

  async #invite() {
    invitationLink.value = (await createInvite({ token: this.#token, meetingId: this.#meeting.id })).url;
    button("copy").textContent = "Copy link";
    if (!invitation.open) invitation.showModal();
  }
}

/** @param {unknown} error */
function complain(error) {
  notify(describeError(error), { isProblem: true });
}

/**
 * @param {string} kind
 * @param {boolean} isOn
 */
function setSwitch(kind, isOn) {
  const control = switches[kind];
  if (control) setPressed(control, isOn);
}

/** @param {Participant} participant */
function applyQuality(participant) {
  const wanted = /** @type {"low" | "med" | "high"} */ (quality.value);
  // It fails only if the participant or this side has just left.
  if (wanted !== participant.quality) participant.setQuality(wanted).catch(() => {});
}

async function copyInvitation() {
  invitationLink.select();
  // Only pages on HTTPS or localhost have a clipboard.
  const isCopied = await navigator.clipboard?.writeText(invitationLink.value).then(() => true, () => false);
  button("copy").textContent = isCopied ? "Copied" : "Copy the selected link";
}

/** @param {KeyboardEvent} event */
function pressByKey(event) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toUpperCase();
  Object.values(switches).find((control) => control?.getAttribute("aria-keyshortcuts") === key)?.click();
}
