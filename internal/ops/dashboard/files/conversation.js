// One conversation: its steps, and the fate of each message at a step.

import { api, attempt, byId, el, show } from "../ui.js";
import { showChart } from "./chart.js";
import { brief, figure, headline, moment, money, plural, reasons, whole } from "./figures.js";
import { pager } from "./pager.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {{tenant: string, id: string}} Ref
 * @typedef {{id: string, time: string, status: number, policy: string, budget: number, reason?: import("./figures.js").Reason, figures: Figures}} Step
 * @typedef {Ref & {updated: string, model: string, arm: string, observed: boolean, score: number | null, totals: Figures, steps?: Step[]}} Conversation
 * @typedef {"kept" | "stubbed" | "excerpted" | "dropped" | "unknown"} Fate
 * @typedef {{index: number, id: string, role: string, tokens: number, fate: Fate, preview: string}} Message
 */

/** @type {Record<Fate, string>} */
const fateTones = { kept: "good", stubbed: "warn", excerpted: "info", dropped: "muted", unknown: "muted" };

/** @param {Ref} ref */
export async function showConversation(ref) {
  /** @type {Conversation} */
  const { steps = [], totals, model, arm, observed, score } = await api("conversation", { query: ref });
  byId("one").hidden = false;
  const badges = [model, arm && `arm ${arm}`, observed && "observe mode", score !== null && `score ${figure(score)}`];
  show("title",
    el("h1", {}, ref.id),
    ...badges.map((text) => text && el("span", { class: "badge muted" }, text)),
    totals.client_compactions > 0 && el("span", { class: "badge warn" }, `the client compacted ${plural(totals.client_compactions, "time")}`));
  show("headline", ...headline(totals, observed));
  for (const id of ["steps", "previous", "next"]) byId(id).hidden = steps.length === 0;
  if (steps.length === 0) return showMessages({ ...ref, step: "" }, 0);

  const columns = steps.map(columnOf);
  let picked = 0;
  /** @param {number} index */
  const pick = (index) => {
    picked = Math.min(Math.max(index, 0), steps.length - 1);
    history.replaceState(null, "", `#${picked + 1}`);
    showChart(byId("step-chart"), { description: "Tokens at each step", format: brief, columns, picked, onpick: (i) => attempt(() => pick(i)) });
    byId("previous").toggleAttribute("disabled", picked === 0);
    byId("next").toggleAttribute("disabled", picked === steps.length - 1);
    show("step-title", `Step ${picked + 1} of ${steps.length}`);
    show("step-facts", describe(steps[picked], observed));
    return showMessages({ ...ref, step: steps[picked].id }, 0);
  };
  byId("previous").addEventListener("click", () => attempt(() => pick(picked - 1)));
  byId("next").addEventListener("click", () => attempt(() => pick(picked + 1)));
  return pick((parseInt(location.hash.slice(1), 10) || steps.length) - 1);
}

/** @type {(step: Step, index: number) => import("./chart.js").Column} */
function columnOf({ figures: f, budget, status }, index) {
  return {
    label: String(index + 1),
    title: `Step ${index + 1}: ${f.failed ? `failed with status ${status}` : `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} in the view`}`,
    value: f.failed ? budget / 20 : f.tokens_sent,
    against: f.tokens_in,
    limit: budget,
    tone: f.failed ? "bad" : f.compactions ? "warn" : "good",
    marked: f.recalls > 0,
  };
}

/** @type {(step: Step, observed: boolean) => string} */
function describe({ figures: f, time, status, policy, budget, reason }, observed) {
  return [
    moment(time),
    `${policy} at ${whole(budget)}`,
    f.failed ? `failed with status ${status}` : `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} ${observed ? "in the view" : "sent"}`,
    f.counted_by_upstream && `the upstream counted ${whole(f.counted_by_upstream)} for winnow's ${whole(f.counted_by_winnow)}, ${whole(f.cache_read_tokens)} cached`,
    `cost ${money(f.cost)}${f.estimated_steps ? " (estimate)" : ""}`,
    f.recalls && plural(f.recalls, "recall"),
    f.over_budget && "over budget",
    f.client_compactions && "the client compacted its own history",
    reason && !f.failed && `nothing saved: ${reasons[reason][0].toLowerCase()}`,
  ].filter(Boolean).join(" · ");
}

// Replies can arrive out of order, and only the last one asked for may show.
let latestRequest = 0;

/** @type {(at: Ref & {step: string}, offset: number) => Promise<void>} */
async function showMessages(at, offset) {
  const request = ++latestRequest;
  /** @type {(import("./pager.js").Page<Message> & {fates: Partial<Record<Fate, number>>}) | Error} */
  const page = await api("conversation/messages", { query: { ...at, offset: String(offset) } }).catch((error) => error);
  if (request !== latestRequest) return;
  if (page instanceof Error) {
    show("fates");
    show("messages", el("p", { class: "notice bad" }, page.message));
    return;
  }
  show("fates", .../** @type {Fate[]} */ (Object.keys(fateTones)).map((fate) =>
    page.fates[fate] && el("span", { class: `badge ${fateTones[fate]}` }, `${whole(page.fates[fate])} ${fate}`)));
  show("messages", ...page.items.map((message) => messageRow(at, message)), pager(page, (to) => showMessages(at, to)));
}

/** @type {(at: Ref & {step: string}, message: Message) => HTMLElement} */
function messageRow(at, { index, id, role, tokens, fate, preview }) {
  const original = el("div", { class: "original stack" });
  const load = async () => {
    if (original.hasChildNodes()) return;
    /** @type {{text: string, raw: string}} */
    const { text, raw } = await api("conversation/message", { query: { ...at, index: String(index) } });
    original.replaceChildren(el("pre", {}, text), el("details", {}, el("summary", { class: "muted" }, "JSON, as the client sent it"), el("pre", {}, raw)));
  };
  return el("details", { class: `message ${fate}`, ontoggle: () => attempt(load) },
    el("summary", {},
      el("span", { class: `badge ${fateTones[fate]}` }, fate),
      el("span", { class: "muted" }, role),
      el("code", { class: "muted" }, id),
      el("span", { class: "preview" }, preview),
      el("span", { class: "number muted", title: "Tokens" }, whole(tokens))),
    original);
}
