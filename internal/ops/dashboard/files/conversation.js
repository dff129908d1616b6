// One conversation: its steps, and the fate of each message at a step.

import { api, attempt, byId, el, show } from "../ui.js";
import { showChart } from "./chart.js";
import { brief, figure, headline, moment, money, plural, reasons, share, whole } from "./figures.js";
import { pager } from "./pager.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {{tenant: string, id: string}} Ref
 * @typedef {{id: string, time: string, status: number, policy: string, budget: number, reason?: import("./figures.js").Reason,
 *   cause?: string, progress?: number, currency: string, figures: Figures}} Step
 * @typedef {Ref & {updated: string, model: string, arm: string, observed: boolean, score: number | null, totals: Figures,
 *   currency: string, by_currency: import("./figures.js").Money[], steps?: Step[]}} Conversation
 * @typedef {"kept" | "stubbed" | "excerpted" | "dropped" | "unknown"} Fate
 * @typedef {{index: number, id: string, role: string, tokens: number, fate: Fate, preview: string}} Message
 */

/** @type {Record<Fate, string>} */
const fateTones = { kept: "good", stubbed: "warn", excerpted: "info", dropped: "muted", unknown: "muted" };

/** @type {Record<string, string>} */
const causes = {
  budget: "compacted: the prompt passed the budget",
  window: "compacted: the prompt neared the model's window",
  pays: "compacted: reading old text had come to cost more than removing it",
  cache_expired: "compacted: the cache had expired, so it cost nothing",
  no_cache: "compacted: nothing is cached, so it cost nothing",
  client_limit: "compacted: the client would soon have compacted by itself",
  every_turn: "compacted: every_turn is set",
  recall: "compacted: to make room for recalled text",
  refused: "compacted: the upstream refused the prompt",
  little_to_remove: "not compacted: there is too little to remove",
  not_yet_paying: "not compacted: it would not pay yet",
};

/** @param {Ref} ref */
export async function showConversation(ref) {
  /** @type {Conversation} */
  const { steps = [], totals, model, arm, observed, score, currency, by_currency } = await api("conversation", { query: ref });
  byId("one").hidden = false;
  const badges = [model, arm && `arm ${arm}`, observed && "observe mode", score !== null && `score ${figure(score)}`];
  show("title",
    el("h1", {}, ref.id),
    ...badges.map((text) => text && el("span", { class: "badge muted" }, text)),
    totals.client_compactions > 0 && el("span", { class: "badge warn" }, `the client compacted ${plural(totals.client_compactions, "time")}`));
  show("headline", ...headline({ ...totals, currency, by_currency }, observed));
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
function columnOf({ figures: f, budget, status, cause }, index) {
  return {
    label: String(index + 1),
    title: `Step ${index + 1}: ${f.failed ? `failed with status ${status}` : `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} in the view`}${f.compactions && cause ? `, ${causes[cause]}` : ""}`,
    value: f.failed ? Math.min(budget, 64000) / 20 : f.tokens_sent,
    against: f.tokens_in,
    limit: budget,
    tone: f.failed ? "bad" : f.compactions ? "warn" : "good",
    marked: f.recalls > 0,
  };
}

/** @type {(step: Step, observed: boolean) => string} */
function describe({ figures: f, time, status, policy, budget, reason, cause, progress, currency }, observed) {
  return [
    moment(time),
    `${policy} at ${whole(budget)}`,
    f.failed ? `failed with status ${status}` : `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} ${observed ? "in the view" : "sent"}`,
    f.counted_by_upstream && `the upstream counted ${whole(f.counted_by_upstream)} for winnow's ${whole(f.counted_by_winnow)}, ${whole(f.cache_read_tokens)} cached`,
    `cost ${money(f.cost, currency)}${f.estimated_steps ? " (estimate)" : ""}`,
    cause && causes[cause] && causes[cause] + (progress ? ` (${share(progress, 1)} of the way)` : ""),
    f.recalls && plural(f.recalls, "recall"),
    f.over_budget && "over budget",
    f.client_compactions && "the client compacted its own history",
    reason && !f.failed && !(cause && causes[cause]) && `nothing saved: ${reasons[reason][0].toLowerCase()}`,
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
