// The messages that the client sent at a step, newest first, and the fate of each.

import { address, attempt, chosen, load } from "../page.js";
import { api, badge, el, show } from "../ui.js";
import { whole } from "./figures.js";
import { pager } from "./pager.js";
import { linked } from "./wording.js";

/**
 * @typedef {{tenant: string, id: string, step: string}} At
 * @typedef {"kept" | "stubbed" | "excerpted" | "dropped" | "unknown"} Fate
 * @typedef {{index: number, id: string, role: string, tokens: number, fate: Fate, preview: string, unsure?: boolean}} Message
 * @typedef {import("./pager.js").Page<Message> & {fates: Partial<Record<Fate, number>>, step?: string}} Messages
 */

/** @type {Record<Fate, string>} */
const fateTones = { kept: "good", stubbed: "warn", excerpted: "info", dropped: "muted", unknown: "muted" };

const route = "conversation/messages";

/** @type {(at: At) => Record<string, string>} */
const queryFor = (at) => ({ ...at, fate: chosen("fate"), offset: chosen("offset"), message: chosen("message"), order: "newest", limit: "50" });

/**
 * Asks for the last step's messages before that step's id is known. A failure gives
 * undefined, because showMessages then asks again and reports it.
 * @type {(ref: import("./conversation.js").Ref) => Promise<Messages | undefined>}
 */
export const askAhead = (ref) => api(route, { query: queryFor({ ...ref, step: "last" }) }).catch(() => undefined);

/**
 * @param {At} at
 * @param {Promise<Messages | undefined>} [ahead] from askAhead; it is of another step if the conversation grew meanwhile
 */
export function showMessages(at, ahead) {
  const [query, message] = [queryFor(at), chosen("message")];
  const ask = () => api(route, { query });
  return load("step", route, query, (/** @type {Messages} */ page) => show("step",
    el("div", { id: "fates", class: "row" },
      .../** @type {Fate[]} */ (Object.keys(fateTones)).map((one) => page.fates[one] && badge(`${whole(page.fates[one])} ${one}`, fateTones[one])),
      message ? el("a", { href: address({ message: "" }) }, `Only ${message}. Show all`) : el("small", { class: "muted" }, "Newest first")),
    el("div", { id: "messages" }, ...page.items.map((one) => row(at, one, message !== ""))),
    page.total === 0 && el("p", { class: "empty" }, message ? "This step's history has no such message." : "No message had that fate at this step."),
    pager(page)),
  () => ahead?.then((page) => (page?.step === at.step ? page : ask())) ?? ask());
}

/** @type {(at: At, message: Message, open: boolean) => HTMLElement} */
function row(at, { index, id, role, tokens, fate, preview, unsure }, open) {
  const original = el("div", { class: "original stack" });
  const fetchOriginal = async () => {
    if (original.hasChildNodes()) return;
    /** @type {{text: string, raw: string}} */
    const { text, raw } = await api("conversation/message", { query: { ...at, index: String(index) } });
    original.replaceChildren(
      ...(unsure ? [el("p", { class: "notice warn" }, "This is the latest text that the store has here. At this step the client may have sent another, or none.")] : []),
      el("pre", {}, ...linked(text)),
      el("details", {}, el("summary", { class: "muted" }, unsure ? "JSON" : "JSON, as the client sent it"), el("pre", {}, raw)));
  };
  return el("details", { class: `message ${fate}${unsure ? " unsure" : ""}`, ontoggle: () => attempt(fetchOriginal), open },
    el("summary", {},
      badge(fate, fateTones[fate]),
      el("span", { class: "muted" }, role),
      el("code", { class: "muted" }, ...linked(id)),
      el("span", { class: "preview" }, unsure ? "(not recorded for this step)" : preview),
      el("span", { class: "number muted", title: "Tokens" }, unsure ? "–" : whole(tokens))),
    original);
}
