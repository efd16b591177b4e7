// Modal dialogs. One is in the document only while it is open.

import { messageOf, read } from "./api.js";
import { button, disable, h } from "./dom.js";
import { say } from "./notice.js";
import { Pace } from "./pace.js";

/** @param {string} title @param {import("./dom.js").Children} children */
export function openDialog(title, ...children) {
  const close = button("✕", () => dialog.close(), { class: "quiet", "aria-label": "Close" });
  const heading = h("h2", { tabindex: -1, autofocus: true }, title);
  const dialog = h("dialog", { "aria-label": title }, h("div", { class: "top" }, heading, close), children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Opens a dialog on something that the server reads from the log.
 * @param {string} title @param {string} path @param {(result: any) => HTMLElement} tell
 */
export async function openReading(title, path, tell) {
  const story = h("div", { class: "story", "aria-live": "polite" }, h("p", { class: "hint" }, "Reading the log…"));
  openDialog(title, story).classList.add("broad");
  try {
    story.replaceChildren(tell(await read(path)));
  } catch (error) {
    story.replaceChildren(h("p", { class: "fault" }, messageOf(error)));
  }
}

/**
 * Opens a dialog that gives something away. The second tap of a double one
 * cannot submit it. It closes when submit succeeds, and else shows the error.
 * Closing it meanwhile withdraws the request.
 * @param {string} title @param {string} action @param {(cancelled: AbortSignal) => Promise<unknown>} submit
 * @param {import("./dom.js").Children} children
 */
export function openForm(title, action, submit, ...children) {
  const confirm = h("button", { class: "primary" }, action);
  const fault = h("p", { class: "fault", role: "alert" });
  const form = h("form", {}, children, fault, h("div", { class: "buttons" }, button("Cancel", () => dialog.close()), confirm));
  const dialog = openDialog(title, form);
  const pace = new Pace(form, () => disable(confirm, !pace.ready));
  const closed = new AbortController();
  dialog.addEventListener("close", () => closed.abort());
  pace.hold();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!pace.deliberate()) return;
    disable(confirm, true);
    confirm.textContent = "Sending…";
    try {
      await submit(closed.signal);
      dialog.close();
    } catch (error) {
      if (closed.signal.aborted) say("caution", "Cancelled. If it had already taken effect, this page will show it.");
      [fault.textContent, confirm.textContent] = [messageOf(error), action];
      fault.scrollIntoView({ block: "nearest" });
      pace.hold();
    }
  };
  return dialog;
}

/** @param {import("./dom.js").Child} label @param {HTMLElement} control */
export const labelled = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);
