import { MartletError, createRoom, initMeeting } from "../martlet.js";
import { find } from "./dom.js";
import { remembered, takeLink, updateAddress } from "./link.js";
import { Room } from "./room.js";
import { describeError, describeFarewell } from "./wording.js";

const lobby = find("#lobby", HTMLElement);
const message = find("#lobby-message", HTMLElement);
const enterButton = find("#enter", HTMLButtonElement);
const tokenField = find("#token-field", HTMLElement);
const [name, room, token, startMicrophone, startCamera] = [
  "name",
  "room",
  "token",
  "start-microphone",
  "start-camera",
].map((id) => find(`#${id}`, HTMLInputElement));

const link = takeLink();

/** @type {import("../client/meeting.js").Meeting | null} The latest, for a developer's console. */
export let meeting = null;

/**
 * @param {string} [text]
 * @param {boolean} [isProblem]
 */
function showLobby(text = "", isProblem = false) {
  lobby.hidden = false;
  message.textContent = text;
  message.classList.toggle("problem", isProblem);
  enterButton.disabled = false;
  labelEnterButton();
  (name.value ? enterButton : name).focus();
}

function labelEnterButton() {
  enterButton.textContent = room.value.trim() ? "Join" : "Create a room";
}

async function enter() {
  enterButton.disabled = true;
  enterButton.textContent = "Joining…";
  remembered("localStorage", "name", name.value.trim());
  const key = token.value.trim();
  try {
    if (!key) throw new MartletError("token_missing", "This page has no token");
    room.value = room.value.trim() || (await createRoom({ token: key }));
    await join(key);
    remembered("sessionStorage", "token", key);
  } catch (error) {
    const { code } = MartletError.from(error, "unknown");
    if (/^(token_|wrong_|forbidden)/.test(code)) tokenField.hidden = false;
    showLobby(describeError(error), true);
  }
}

/** @param {string} key */
async function join(key) {
  const height = Number(link.camera);
  meeting = initMeeting({
    token: key,
    meetingId: room.value,
    name: name.value.trim(),
    micEnabled: startMicrophone.checked,
    webcamEnabled: startCamera.checked,
    webcam: height > 0 ? { height, width: Math.round((height * 16) / 9) } : undefined,
    videoCodec: /** @type {import("../client/encodings.js").VideoCodec} */ (link.codec || "vp8"),
  });
  new Room(meeting, key);
  meeting.on("meeting-joined", () => (lobby.hidden = true));
  meeting.on("meeting-left", ({ reason }) => showLobby(describeFarewell(reason), !["left", "ended"].includes(reason)));
  await meeting.join();
  const { id } = meeting;
  updateAddress((fields) => fields.set("room", id));
}

name.value = link.name || remembered("localStorage", "name");
room.value = link.room;
token.value = link.token;
tokenField.hidden = link.token !== "";
room.addEventListener("input", labelEnterButton);
find("#lobby-form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  enter();
});
// A link pasted into this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());

showLobby();
if (link.room && link.token && link.name) enter();
